// What Snowgun's parts are measured against.
#include <benchmark/benchmark.h>
#include <uuid/uuid.h>

#include <array>
#include <cstdint>
#include <ctime>
#include <mutex>

namespace snowgun {
namespace {

void clock_gettime_call(benchmark::State& state) {
  for (timespec now{}; state.KeepRunning();)
    benchmark::DoNotOptimize(clock_gettime(CLOCK_REALTIME, &now));
}
BENCHMARK(clock_gettime_call);

// The usual library's design, given 22 bits of sequence so that it never waits for a tick.
void mutex_snowflake(benchmark::State& state) {
  static std::mutex mutex;
  std::uint64_t last_ms = 0;
  std::uint64_t sequence = 0;
  for (timespec now{}; state.KeepRunning();) {
    const std::lock_guard lock(mutex);
    clock_gettime(CLOCK_REALTIME, &now);
    const std::uint64_t ms = now.tv_sec * 1000 + now.tv_nsec / 1'000'000;
    sequence = ms == last_ms ? sequence + 1 : 0;
    last_ms = ms;
    benchmark::DoNotOptimize(ms << 22 | sequence);
  }
}
BENCHMARK(mutex_snowflake);

void libuuid_random(benchmark::State& state) {
  for (uuid_t id; state.KeepRunning();) uuid_generate_random(id);
}
BENCHMARK(libuuid_random);

void libuuid_parse(benchmark::State& state) {
  uuid_t id;
  std::array<char, UUID_STR_LEN> text{};
  uuid_generate_random(id);
  uuid_unparse(id, text.data());
  while (state.KeepRunning()) benchmark::DoNotOptimize(uuid_parse(text.data(), id));
}
BENCHMARK(libuuid_parse);

}  // namespace
}  // namespace snowgun
