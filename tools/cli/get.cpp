// `snowgun get`
#include <snowgun/client.h>

#include <algorithm>
#include <array>
#include <charconv>

#include "core/stream.h"
#include "tools/cli/commands.h"
#include "tools/common/output.h"
#include "tools/common/server_list.h"

namespace snowgun {
namespace {

struct GetOptions {
  std::vector<std::string> servers;
  ClientOptions client;
  std::uint64_t count = 1;
};

int run_get(const GetOptions& options) {
  Client client(server_list(options.servers), options.client);
  std::array<char, 24> line{};
  for (std::uint64_t left = options.count; left > 0;) {
    const Run run =
        client.take(static_cast<std::uint32_t>(std::min<std::uint64_t>(left, default_max_batch)));
    for (std::uint64_t i = 0; i < run.count; ++i) {
      char* end = std::to_chars(line.begin(), line.end() - 1, run.first + i * run.step).ptr;
      *end++ = '\n';
      write_output({line.data(), end});
    }
    left -= run.count;
  }
  return 0;
}

}  // namespace

void add_get(Command& program) {
  Command command = program.subcommand(
      "get", "Print new ids, one a line",
      {"snowgun get",
       "snowgun get --server host-a:7460 --server host-b:7460 --stream orders -n 1000"});
  GetOptions& options = command.keep(run_get);
  command.option("--server ADDR:PORT", options.servers, server_help)
      .option("--stream NAME", options.client.stream, "The stream")
      .number("-n,--count COUNT", options.count, "How many")
      .option("--timeout TIME", options.client.deadline, "How long to keep trying without a grant");
}

}  // namespace snowgun
