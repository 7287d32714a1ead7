// snowgun-client-load: an application that takes ids through the library at a steady pace, until
// SIGTERM or its duration, and reports what it met. For seeing what a failure does to callers.
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <poll.h>
#include <snowgun/client.h>

#include <algorithm>
#include <csignal>

#include "tools/common/command_line.h"
#include "tools/common/output.h"
#include "tools/common/server_list.h"

namespace snowgun {
namespace {

using Clock = std::chrono::steady_clock;

volatile std::sig_atomic_t interrupted = 0;

struct LoadOptions {
  std::vector<std::string> servers;
  ClientOptions client;
  bool polling = false;
  bool list = false;
  bool no_prefetch = false;
  Nanos duration = 3s;
};

// Until then a prefetching client is still learning the rate.
constexpr Nanos warm_up = 300ms;
constexpr Nanos pause = 100us;

template <class Take, class Rest>
void run_paced(const LoadOptions& options, Take take, Rest rest) {
  std::vector<std::uint64_t> ids;
  std::uint64_t failed = 0;
  Nanos longest{};
  bool warm = false;
  for (const TimePoint start = Clock::now();
       interrupted == 0 && Clock::now() - start < warm_up + options.duration; rest()) {
    const TimePoint before = Clock::now();
    const std::optional<std::uint64_t> id = take();
    if (id) ids.push_back(*id);
    if (warm) {
      failed += id ? 0 : 1;
      longest = std::max(longest, Clock::now() - before);
    } else if (id && before - start > warm_up) {
      warm = true;
      print("warm\n");
      flush_output();
    }
  }
  const bool rising = std::ranges::is_sorted(ids);
  std::ranges::sort(ids);
  const auto duplicates = ids.end() - std::unique(ids.begin(), ids.end());
  print("{{\"ids\":{},\"failed\":{},\"duplicates\":{},\"rising\":{},\"longest_call_ms\":{:.3f}}}\n",
        ids.size(), failed, duplicates, rising, to_seconds(longest) * 1e3);
  if (options.list) write_output(fmt::format("{}\n", fmt::join(ids, "\n")));
}

void warn_of(const std::vector<SetAsideServer>& servers) {
  for (const auto& [server, reason] : servers)
    complain(fmt::format("warning: {} is set aside: {}", server, reason));
}

int run_load(const LoadOptions& options) {
  std::signal(SIGTERM, [](int) { interrupted = 1; });
  ClientOptions settings = options.client;
  settings.prefetch = !options.no_prefetch;
  const timespec span{0, pause.count()};
  if (options.polling) {
    PollingClient client(server_list(options.servers), settings);
    run_paced(
        options, [&] { return client.try_next(); },
        [&] {
          pollfd replies{client.fd(), POLLIN, 0};
          ppoll(&replies, 1, &span, nullptr);
          client.poll(Clock::now());
        });
    warn_of(client.set_aside());
    return 0;
  }
  Client client(server_list(options.servers), settings);
  const auto take = [&]() -> std::optional<std::uint64_t> {
    try {
      return client.next();
    } catch (const ClientError& error) {
      complain(error.what());
      return std::nullopt;
    }
  };
  run_paced(options, take, [&] { nanosleep(&span, nullptr); });
  warn_of(client.set_aside());
  return 0;
}

}  // namespace
}  // namespace snowgun

int main(int argc, char** argv) {
  using namespace snowgun;
  const Program program{
      "snowgun-client-load",
      "Takes ids through the client library, and reports failures and stalls.",
      {"snowgun-client-load --server 127.0.0.1:7460 --server 127.0.0.1:7470 --no-prefetch"}};
  return run_program(program, argc, argv, [](Command& command) {
    LoadOptions& options = command.keep(run_load);
    command.option("--server ADDR:PORT", options.servers, server_help)
        .option("--stream NAME", options.client.stream, "The stream")
        .option("--key-file FILE", options.client.key_file, key_file_help)
        .option("--duration TIME", options.duration, "How long to run")
        .flag("--polling", options.polling, "Use try_next(), and count each empty one as failed")
        .flag("--list", options.list, "After the summary, print every id")
        .flag("--no-prefetch", options.no_prefetch, "Ask a server for every id")
        .flag("--ordered", options.client.ordered, "Ask for rising ids");
  });
}
