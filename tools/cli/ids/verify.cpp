// `snowgun verify`
#include <algorithm>

#include "core/base/errors.h"
#include "core/ids/code.h"
#include "core/ids/recognise.h"
#include "tools/cli/ids/commands.h"
#include "tools/cli/ids/format_flags.h"
#include "tools/cli/ids/list_format.h"
#include "tools/cli/ids/run_list.h"
#include "tools/cli/lists/columns.h"
#include "tools/common/output.h"

namespace snowgun {
namespace {

constexpr std::size_t max_ids = std::size_t{1} << 30;  // 8 GiB
constexpr std::size_t max_listed = 1000;
constexpr std::string_view way_to_verify_more =
    "sort them on disk instead: snowgun convert --format hex < FILE | sort | uniq -d, or for short "
    "codes, sort FILE | uniq -d";

struct VerifyOptions {
  std::vector<std::string> files;
  InputFlags input;
};

// Short codes say nothing of themselves. A list is taken for one if its first id, or most of its
// first rows, are of no other kind.
std::optional<CodeShape> shape_of_code(std::string_view text, bool stated, bool by_most) {
  const std::string_view body = without_prefix(text);
  const CodeShape shape{static_cast<std::uint8_t>(std::min<std::size_t>(body.size(), 12)),
                        static_cast<std::uint8_t>(body.size() > 10 ? 32 : 62)};
  if (stated) return shape;
  try {
    std::ignore = shape.parse(body);
  } catch (const InvalidId&) {
    return std::nullopt;
  }
  return is_recognised(text) && !by_most ? std::nullopt : std::optional(shape);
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
class Verifier {
 public:
  Verifier(const InputFlags& flags, bool as_code) : flags_(flags), as_code_(as_code) {}

  void read_file(const std::string& path) {
    // Each file settles its own format.
    ListFormat values(reader_, [&](const IdValue& id) {
      if (id.bytes().size() == 8) return keep(narrow_, id.number());
      keep(wide_, id);
    });
    IdList list(flags_.list, [&](std::string_view text) {
      if (std::exchange(is_first_, false) && !flags_.as)
        code_ = shape_of_code(text, as_code_, list.seems_to_have_codes);
      read(text, values);
    });
    list.read_file(path);
    values.finish();
    invalid_ += list.invalid + values.invalid;
    if (list.valid == 0) complain(list.source + " has no ids");
    is_whole_ = is_whole_ && list.valid > 0 && list.rounding.warning().empty();
    formats_.merge(values.formats);
    guessed_bytes_.insert(values.guessed_bytes);
  }

  int report() {
    if (invalid_ > 0 && !flags_.as && !as_code_) {
      complain(
          "if those lines are ids, state their format with --as, such as --as decimal or --as "
          "code; if they are a title, give --skip-lines N");
    }
    // Among ids that were all read one way, a wrong guess hides no duplicate.
    for (const std::size_t bytes : guessed_bytes_) {
      if (std::ranges::count(formats_, bytes, &std::pair<std::size_t, Format>::first) < 2) continue;
      complain(
          "ids in a guessed format cannot be compared with those in another; first write them "
          "all in one, with `snowgun convert --as F`");
      is_whole_ = false;
    }
    if (code_ && !as_code_ && narrow_.size() == 1 &&
        code_->spell(narrow_[0]).find_first_of("0123456789") == std::string::npos) {
      complain("one word alone may be a heading or a message; if it is a code, give --as code");
      is_whole_ = false;
    }
    Repeats repeats;
    repeats.find(narrow_,
                 [&](std::uint64_t id) { return code_ ? code_->spell(id) : std::to_string(id); });
    repeats.find(wide_, [](const IdValue& id) {
      return to_string(id, id.bytes().size() == 16 ? Format::uuid : Format::ksuid);
    });
    if (repeats.values > max_listed) print("and {} more ids repeat\n", repeats.values - max_listed);
    const std::uint64_t duplicates = repeats.duplicates + runs_.duplicates(narrow_);
    print("{} ids, {} duplicates{}\n", narrow_.size() + wide_.size() + runs_.ids(), duplicates,
          invalid_ == 0 ? "" : fmt::format(", {} invalid lines", invalid_));
    return duplicates == 0 && invalid_ == 0 && is_whole_ ? 0 : 1;
  }

 private:
  void read(std::string_view text, ListFormat& values) {
    if (code_) return keep(narrow_, code_->parse(without_prefix(text)));
    const bool is_plain = values.is_decimal() && text.front() != '0';
    if (const auto number = is_plain ? to_unsigned(text) : std::nullopt)
      return keep(narrow_, *number);
    if (!runs_.read(text)) values.read(text);
  }

  template <class Value>
  void keep(std::vector<Value>& ids, const Value& id) {
    if (narrow_.size() + wide_.size() == max_ids)
      throw ConfigError("there are more than {} ids; {}", max_ids, way_to_verify_more);
    ids.push_back(id);
  }

  const InputFlags& flags_;
  const bool as_code_;
  const IdReader reader_{flags_};
  std::optional<CodeShape> code_;
  std::vector<std::uint64_t> narrow_;
  std::vector<IdValue> wide_;
  RunList runs_;
  std::set<std::pair<std::size_t, Format>> formats_;
  std::set<std::size_t> guessed_bytes_;
  std::size_t invalid_ = 0;
  bool is_first_ = true;
  bool is_whole_ = true;  // no file was empty, rounded or in doubt
};

int run_verify(const VerifyOptions& options) {
  const bool as_code = options.input.as == "code";
  InputFlags flags = options.input;
  if (as_code) flags.as.reset();
  flags.list.codes = as_code ? Codes::stated : Codes::possible;
  try {
    Verifier verifier(flags, as_code);
    if (options.files.empty()) verifier.read_file("-");
    for (const std::string& path : options.files) verifier.read_file(path);
    return verifier.report();
  } catch (const std::bad_alloc&) {
    throw ConfigError("the ids do not fit in memory; {}", way_to_verify_more);
  }
}

}  // namespace

void add_verify(Command& program) {
  Command command = program.subcommand(
      "verify", "Find duplicates; exit 0 only if every row was read and there are none",
      {"snowgun get -n 1000000 | snowgun verify", "snowgun verify host-a.txt host-b.txt",
       "snowgun verify --column id orders.csv"});
  VerifyOptions& options = command.keep(run_verify);
  options.input.add_to(command, ", or as \"code\"");
  command.option("FILE", options.files, "Lists, tables, CSV or JSON (default: standard input)");
}

}  // namespace snowgun
