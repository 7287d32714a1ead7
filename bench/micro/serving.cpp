// The server's work on data that is already in memory. Each figure includes copying the request
// back into its buffer, and reading the TSC once for each burst.
#include <benchmark/benchmark.h>

#include "core/serve/responder.h"

namespace snowgun {
namespace {

constexpr UnixTime start_time = std::chrono::sys_days{std::chrono::year{2027} / 3 / 1};
constexpr Permit every_worker{.status = Status::ok, .range = {0, 1024}, .ceiling = end_of_time};

using Message = std::array<std::uint8_t, message_size>;

Message take_one() {
  Message message{};
  write_request(message.data(), {.tag = 77, .stream = crc32c("default")});
  return message;
}

TscTicks read_tsc() noexcept {
#if defined(__x86_64__)
  return TscTicks{__builtin_ia32_rdtsc()};
#else
  return TscTicks{
      static_cast<std::uint64_t>(std::chrono::steady_clock::now().time_since_epoch().count())};
#endif
}

// A core on the real TSC, with every worker or an endless block.
struct BenchCore {
  explicit BenchCore(const StreamKind& kind = SnowflakeSpec{}, Vectors vectors = widest_vectors())
      : links(make_core_links(1, vectors)),
        lane(link.add_lane({.name = "default", .kind = kind}, 2s, 1)) {
    link.publish(lane, every_worker);
    link.clock.write({.base_tsc = read_tsc(),
                      .life_ticks = UINT64_MAX / 4,
                      .base = start_time,
                      .slope = std::uint64_t{1} << 31});
    if (lane.has_counter()) lane.counter().refills.push({.block = {0, CodeShape{}.space()}});
  }

  void finish(benchmark::State& state, std::size_t each) const {
    state.SetItemsProcessed(state.iterations() * static_cast<std::int64_t>(each));
    if (static_cast<double>(lane.replies[0].get()) <
        0.999 * static_cast<double>(state.items_processed()))
      state.SkipWithError("requests were refused");
  }

  CoreLinks links;
  CoreLink& link = *links.front();
  Lane& lane;
  Responder responder{link};
};

void steered_clock(benchmark::State& state) {
  BenchCore core;
  while (state.KeepRunning()) {
    core.responder.begin_burst(read_tsc);
    benchmark::DoNotOptimize(core.responder.now());
  }
}
BENCHMARK(steered_clock);

void issuer(benchmark::State& state) {
  TickGate gate;
  Issuer cutter(find_layout("snowflake").layout, gate, 2s, 1);
  cutter.set_permit(every_worker);
  for (UnixTime now = start_time; state.KeepRunning(); now += 1ns) {
    benchmark::DoNotOptimize(cutter.can_cut(1, now) ? cutter.cut(1) : cutter.take(1, 0, now));
  }
}
BENCHMARK(issuer);

void codec(benchmark::State& state) {
  const Message request = take_one();
  Message reply{};
  while (state.KeepRunning()) {
    benchmark::DoNotOptimize(check_requests(request));
    write_reply(reply.data(), read_request(request.data()).tag, {Status::ok, 1, 2, 1});
    benchmark::DoNotOptimize(reply);
  }
}
BENCHMARK(codec);

void request(benchmark::State& state, const StreamKind& kind, Vectors vectors = widest_vectors()) {
  BenchCore core(kind, vectors);
  const Message asked = take_one();
  std::array<Message, max_burst> messages{};
  Burst burst;
  for (Message& message : messages) burst.add(message);
  while (state.KeepRunning()) {
    messages.fill(asked);
    core.responder.begin_burst(read_tsc);
    core.responder.serve(burst);
    benchmark::DoNotOptimize(messages);
  }
  core.finish(state, max_burst);
}
BENCHMARK_CAPTURE(request, snowflake, SnowflakeSpec{});
BENCHMARK_CAPTURE(request, counter, CounterSpec{});
BENCHMARK_CAPTURE(request, code, CodeSpec{});
BENCHMARK_CAPTURE(request, code_by_openssl, CodeSpec{}, Vectors::portable);

}  // namespace
}  // namespace snowgun
