// `snowgun verify`
#include <algorithm>

#include "core/errors.h"
#include "tools/cli/commands.h"
#include "tools/cli/id_list.h"
#include "tools/common/output.h"

namespace snowgun {
namespace {

constexpr std::size_t max_ids = std::size_t{1} << 30;  // 8 GiB
constexpr std::size_t max_listed = 1000;

struct VerifyOptions {
  std::vector<std::string> files;
};

int run_verify(const VerifyOptions& options) {
  std::vector<std::uint64_t> ids;
  const std::size_t invalid = read_id_files(options.files, [&](std::string_view text) {
    if (ids.size() == max_ids)
      throw Error("there are more than {} ids; verify them in parts", max_ids);
    ids.push_back(parse_id64(text));
  });
  if (!std::ranges::is_sorted(ids)) std::ranges::sort(ids);

  std::size_t duplicates = 0;
  std::size_t listed = 0;
  for (auto at = ids.begin(); (at = std::adjacent_find(at, ids.end())) != ids.end();) {
    const auto end = std::upper_bound(at, ids.end(), *at);
    if (++listed <= max_listed) print("{} appears {} times\n", *at, end - at);
    duplicates += end - at - 1;
    at = end;
  }
  if (listed > max_listed) print("and {} more ids repeat\n", listed - max_listed);
  print("{} ids, {} duplicates{}\n", ids.size(), duplicates,
        invalid == 0 ? "" : fmt::format(", {} invalid lines", invalid));
  return duplicates == 0 && invalid == 0 ? 0 : 1;
}

}  // namespace

void add_verify(Command& program) {
  Command command = program.subcommand(
      "verify", "Find duplicates; exit 1 if there are any, or if a line is not an id",
      {"snowgun get -n 1000000 | snowgun verify", "snowgun verify host-a.txt host-b.txt"});
  command.option("FILE", command.keep(run_verify).files,
                 "Ids, one a line (default: standard input)");
}

}  // namespace snowgun
