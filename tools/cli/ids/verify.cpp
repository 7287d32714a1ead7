// `snowgun verify`
#include <algorithm>

#include "core/base/errors.h"
#include "core/ids/code.h"
#include "core/ids/recognise.h"
#include "tools/cli/ids/commands.h"
#include "tools/cli/ids/format_flags.h"
#include "tools/cli/ids/list_format.h"
#include "tools/cli/lists/cells.h"
#include "tools/cli/lists/id_list.h"
#include "tools/cli/lists/run_list.h"
#include "tools/common/output.h"

namespace snowgun {
namespace {

constexpr std::size_t max_ids = std::size_t{1} << 30;  // 8 GiB
constexpr std::size_t max_listed = 1000;

struct VerifyOptions {
  std::vector<std::string> files;
  InputFlags input;
};

// Short codes say nothing of themselves. A list is taken for one if its first id is of no other
// kind.
std::optional<CodeShape> shape_of_code(std::string_view text, bool stated) {
  const std::string_view body = without_prefix(text);
  const CodeShape shape{static_cast<std::uint8_t>(std::min<std::size_t>(body.size(), 12)),
                        static_cast<std::uint8_t>(body.size() > 10 ? 32 : 62)};
  if (stated) return shape;
  try {
    std::ignore = shape.parse(body);
  } catch (const InvalidId&) {
    return std::nullopt;
  }
  return is_recognised(text) ? std::nullopt : std::optional(shape);
}

class Repeats {
 public:
  template <class Value, class Spell>
  void find(std::vector<Value>& ids, Spell spell) {
    if (!std::ranges::is_sorted(ids)) std::ranges::sort(ids);
    for (auto at = ids.begin(); (at = std::adjacent_find(at, ids.end())) != ids.end();) {
      const auto end = std::upper_bound(at, ids.end(), *at);
      if (++values <= max_listed) print("{} appears {} times\n", spell(*at), end - at);
      duplicates += end - at - 1;
      at = end;
    }
  }

  std::size_t values = 0;
  std::size_t duplicates = 0;
};

// Ids are compared by value, so another spelling or prefix does not hide a repeat.
int run_verify(const VerifyOptions& options) {
  const bool as_code = options.input.as == "code";
  InputFlags flags = options.input;
  if (as_code) flags.as.reset();
  const IdReader reader(flags);
  std::optional<CodeShape> code;
  std::vector<std::uint64_t> narrow;
  std::vector<IdValue> wide;
  std::uint64_t count = 0;
  const auto admit = [&](std::uint64_t more) {
    if (more > max_ids - count)
      throw Error("there are more than {} ids; verify them in parts", max_ids);
    count += more;
  };
  RunList runs;
  ListFormat list(reader, [&](const IdValue& id) {
    admit(1);
    if (id.bytes().size() == 8) return narrow.push_back(id.number());
    wide.push_back(id);
  });
  bool first = true;
  std::size_t invalid =
      read_id_files(options.files, ColumnChoice(flags.column), [&](std::string_view text) {
        if (std::exchange(first, false) && !flags.as) code = shape_of_code(text, as_code);
        if (const auto number = code ? code->parse(without_prefix(text))
                                : list.is_decimal() && text.size() != 26 ? to_unsigned(text)
                                                                         : std::nullopt) {
          admit(1);
          narrow.push_back(*number);
        } else if (!runs.read(text)) {
          list.read(text);
        }
      });
  list.finish();
  invalid += list.invalid;
  if (invalid > 0 && !options.input.as)
    complain(
        "the list's format was guessed; state it with --as, such as --as decimal or --as code");

  Repeats repeats;
  repeats.find(narrow,
               [&](std::uint64_t id) { return code ? code->spell(id) : std::to_string(id); });
  repeats.find(wide, [](const IdValue& id) {
    return to_string(id, id.bytes().size() == 16 ? Format::uuid : Format::ksuid);
  });
  if (repeats.values > max_listed) print("and {} more ids repeat\n", repeats.values - max_listed);
  const std::uint64_t duplicates = repeats.duplicates + runs.duplicates(narrow);
  print("{} ids, {} duplicates{}\n", count + runs.ids(), duplicates,
        invalid == 0 ? "" : fmt::format(", {} invalid lines", invalid));
  if (count + runs.ids() == 0) complain("there was nothing to verify");
  return duplicates == 0 && invalid == 0 ? 0 : 1;
}

}  // namespace

void add_verify(Command& program) {
  Command command = program.subcommand(
      "verify", "Find duplicates; exit 1 if there are any, or if a line is not an id",
      {"snowgun get -n 1000000 | snowgun verify", "snowgun verify host-a.txt host-b.txt",
       "snowgun verify --column id orders.csv"});
  VerifyOptions& options = command.keep(run_verify);
  options.input.add_to(command, ", or as \"code\"");
  command.option("FILE", options.files, "Lists, tables, CSV or JSON (default: standard input)");
}

}  // namespace snowgun
