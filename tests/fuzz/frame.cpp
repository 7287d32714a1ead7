// No frame makes the parser leave its buffer, a dropped one consumes no id, and the short cut for
// the usual frame does exactly what the parser would.
#include "core/base/check.h"
#include "tests/support/frames.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace snowgun;
  static TestCore core;
  static TestCore twin;
  static UnixTime now = test_time;
  core.set_time(now += 1us);
  twin.set_time(now);
  const PortAddresses port = test_port(size % 3 == 0);
  static const Buffer take = datagram_of({take_request()});
  static const std::array<Buffer, 3> bases{Buffer{}, udp_frame(client_v4, server_v4, take),
                                           udp_frame(client_v6, server_v6, take)};

  // The input is also laid over good frames, to reach the later steps sooner.
  for (Buffer bytes : bases) {
    const std::size_t length = std::max(size, bytes.size());
    bytes.resize(std::max(length, min_frame_room));
    for (std::size_t i = 0; i < size; ++i) bytes[i] ^= data[i];
    Frame frame{bytes.data(), length, size % 2 == 0};
    Buffer copy = bytes;
    Frame parsed{copy.data(), length, frame.checksums_good};
    const std::uint64_t before = core.lane.ids.get();
    const DropReason reason = answer_frame(frame, port, core.responder);
    SNOWGUN_CHECK(reason == answer_any_frame(parsed, port, twin.responder) && copy == bytes &&
                  parsed.size == frame.size && parsed.ip_offset == frame.ip_offset);
    SNOWGUN_CHECK(reason == DropReason::none ? frame.size <= bytes.size()
                                             : core.lane.ids.get() == before);
  }
  return 0;
}
