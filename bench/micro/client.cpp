// The client library against the real server in SNOWGUN_SERVERS. Refills and waits are counted.
#include <benchmark/benchmark.h>
#include <snowgun/client.h>

#include "tools/common/server_list.h"

namespace snowgun {
namespace {

bool has_server(benchmark::State& state) {
  if (secure_getenv("SNOWGUN_SERVERS") == nullptr)
    state.SkipWithError("SNOWGUN_SERVERS is not set");
  return !state.error_occurred();
}

// As an event loop would, it polls between spells of work.
void client_try_next(benchmark::State& state) {
  constexpr int spell = 16384;
  if (!has_server(state)) return;
  PollingClient client(server_list({}));
  std::int64_t taken = 0;
  while (state.KeepRunning()) {
    client.poll(std::chrono::steady_clock::now());
    for (int i = 0; i < spell; ++i, ++taken) {
      const auto id = client.try_next();
      if (!id) break;
      benchmark::DoNotOptimize(*id);
    }
  }
  state.SetItemsProcessed(taken);
}
BENCHMARK(client_try_next)->UseRealTime();

void client_next(benchmark::State& state) {
  if (!has_server(state)) return;
  Client client(server_list({}));
  while (state.KeepRunning()) benchmark::DoNotOptimize(client.next());
}
BENCHMARK(client_next)->UseRealTime();

}  // namespace
}  // namespace snowgun
