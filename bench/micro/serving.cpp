// The server's work on data that is already in memory. Each figure includes copying the request
// back into its buffer, and reading the TSC once for each burst of 32.
#include <benchmark/benchmark.h>

#include "tests/support/frames.h"

namespace snowgun {
namespace {

constexpr std::size_t burst = 32;

TscTicks read_counter() noexcept {
#if defined(__x86_64__)
  return TscTicks{__builtin_ia32_rdtsc()};
#else
  return TscTicks{
      static_cast<std::uint64_t>(std::chrono::steady_clock::now().time_since_epoch().count())};
#endif
}

// A core on the real counter, with every worker or an endless block.
struct BenchCore : TestCore {
  explicit BenchCore(StreamKind kind = StreamKind::snowflake) : TestCore(spec_of(kind)) {
    link.publish(lane, open_permit({0, 1024}));
    link.clock.write({.base_tsc = read_counter(),
                      .life_ticks = UINT64_MAX / 4,
                      .base = test_time,
                      .slope = std::uint64_t{1} << 31});
    if (lane.counter) lane.counter->refills.push({.block = {0, CodeShape{}.space()}});
  }

  static StreamSpec spec_of(StreamKind kind) {
    StreamSpec spec = snowflake_stream();
    spec.kind = kind;
    return spec;
  }

  void finish(benchmark::State& state, std::size_t each) const {
    state.SetItemsProcessed(state.iterations() * static_cast<std::int64_t>(each));
    if (static_cast<double>(lane.replies[0].get()) <
        0.999 * static_cast<double>(state.items_processed()))
      state.SkipWithError("requests were refused");
  }
};

void steered_clock(benchmark::State& state) {
  BenchCore core;
  while (state.KeepRunning()) {
    core.responder.begin_burst(read_counter);
    benchmark::DoNotOptimize(core.responder.now());
  }
}
BENCHMARK(steered_clock);

void issuer(benchmark::State& state) {
  TickGate gate;
  Issuer cutter(find_layout("snowflake").layout, gate, 2s, 1);
  cutter.set_permit(open_permit({0, 1024}));
  for (UnixTime now = test_time; state.KeepRunning(); now += 1ns) {
    benchmark::DoNotOptimize(cutter.can_cut(1, now) ? cutter.cut(1) : cutter.take(1, 0, now));
  }
}
BENCHMARK(issuer);

void codec(benchmark::State& state) {
  const Buffer request = datagram_of({take_request()});
  std::array<std::uint8_t, message_size> reply{};
  while (state.KeepRunning()) {
    benchmark::DoNotOptimize(check_requests(request));
    write_reply(reply.data(), read_request(request.data()).tag, {Status::ok, 1, 2, 1});
    benchmark::DoNotOptimize(reply);
  }
}
BENCHMARK(codec);

void request(benchmark::State& state, StreamKind kind) {
  BenchCore core(kind);
  const auto asked =
      load<std::array<std::uint8_t, message_size>>(datagram_of({take_request()}).data());
  std::array<std::array<std::uint8_t, message_size>, burst> messages{};
  while (state.KeepRunning()) {
    messages.fill(asked);
    core.responder.begin_burst(read_counter);
    for (auto& message : messages) core.responder.serve(message);
    benchmark::DoNotOptimize(messages);
  }
  core.finish(state, burst);
}
BENCHMARK_CAPTURE(request, snowflake, StreamKind::snowflake);
BENCHMARK_CAPTURE(request, counter, StreamKind::counter);
BENCHMARK_CAPTURE(request, code, StreamKind::code);

void frame(benchmark::State& state) {
  struct alignas(cache_line) Room {
    std::array<std::uint8_t, min_frame_room> bytes;
  };
  BenchCore core;
  const PortAddresses port = test_port();
  Buffer asked = udp_frame(client_v4, server_v4, datagram_of({take_request()}));
  const std::size_t size = asked.size();
  asked.resize(min_frame_room);
  std::array<Room, burst> rooms{};
  while (state.KeepRunning()) {
    for (Room& room : rooms) std::memcpy(room.bytes.data(), asked.data(), 80);
    core.responder.begin_burst(read_counter);
    for (Room& room : rooms) {
      Frame one{room.bytes.data(), size, false};
      benchmark::DoNotOptimize(answer_frame(one, port, core.responder));
    }
  }
  core.finish(state, burst);
}
BENCHMARK(frame);

}  // namespace
}  // namespace snowgun
