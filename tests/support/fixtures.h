// What the unit tests and the fuzzers share: a time, a stream, and one core ready to serve it.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <string_view>
#include <vector>

#include "core/clock/discipline.h"
#include "core/serve/responder.h"

namespace snowgun {

using Buffer = std::vector<std::uint8_t>;

inline constexpr UnixTime test_time = std::chrono::sys_days{std::chrono::year{2027} / 3 / 1};

inline StreamSpec snowflake_stream(std::string_view layout = "snowflake") {
  const Layout& chosen = find_layout(layout).layout;
  return {.name = "default", .kind = SnowflakeSpec{chosen, {{0, chosen.worker_count()}}}};
}

inline Permit open_permit(WorkerRange range = {16, 16}) {
  return {.status = Status::ok, .range = range, .ceiling = end_of_time};
}

inline Request take_request(std::uint32_t count = 1, std::uint64_t argument = 0) {
  return {.count = count, .tag = 77, .argument = argument, .stream = crc32c("default")};
}

inline Buffer datagram_of(const std::vector<Request>& requests) {
  Buffer bytes(requests.size() * message_size);
  for (std::size_t i = 0; i < requests.size(); ++i)
    write_request(&bytes[i * message_size], requests[i]);
  return bytes;
}

// It starts at a TSC of 0, which ticks once a nanosecond.
inline ClockSegment segment_at(UnixTime time) {
  return {.life_ticks = 1'000'000'000, .base = time, .slope = std::uint64_t{1} << 32};
}

// As a burst of one, from an address that needs no allowing.
inline DropReason serve_one(Responder& responder, Bytes bytes) {
  Burst burst;
  burst.add(bytes);
  responder.serve(burst);
  return burst.dropped(0);
}

inline std::vector<Vectors> supported_vectors() {
  std::vector<Vectors> all{Vectors::portable, Vectors::avx2, Vectors::avx512};
  all.resize(static_cast<std::size_t>(widest_vectors()) + 1);
  return all;
}

struct TestCore {
  explicit TestCore(const StreamSpec& spec = snowflake_stream(), Vectors vectors = widest_vectors())
      : links(make_core_links(1, vectors)), lane(link.add_lane(spec, 2s, 1)) {
    const WorkerPool workers = spec.match_source([](const SnowflakeSpec& ids) { return ids.pool; },
                                                 [](const CounterSpec&) { return WorkerPool{}; });
    Permit permit = open_permit();
    permit.identification.server_identity = link.keep(
        {spec, workers, ClusterId{least_cluster_id}, std::make_shared<std::vector<ClusterId>>()});
    link.publish(lane, permit);
    set_time(test_time);
  }

  void set_time(UnixTime time) {
    link.clock.write(segment_at(time));
    begin(TscTicks{});
  }

  void begin(TscTicks tsc) {
    responder.begin_burst([tsc] { return tsc; });
  }

  Grant ask(const Request& request) {
    std::array<std::uint8_t, message_size> message{};
    write_request(message.data(), request);
    serve_one(responder, message);
    return read_reply(message.data()).value().grant;
  }

  CoreLinks links;
  CoreLink& link = *links.front();
  Lane& lane;
  Responder responder{link};
};

}  // namespace snowgun
