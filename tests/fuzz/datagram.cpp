// Any datagram is either answered whole, or left as it was with no id consumed.
#include "core/base/check.h"
#include "tests/support/fixtures.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace snowgun;
  static TestCore core;
  static UnixTime now = test_time;
  core.set_time(now += 300us);

  // The second time with good magic, streams and CRCs, which a fuzzer would seldom find.
  for (const bool mended : {false, true}) {
    Buffer request(data, data + size);
    for (std::size_t at = 0; mended && at + message_size <= size; at += message_size) {
      Request fields = read_request(&request[at]);
      if (fields.stream % 8 != 0) fields.stream = crc32c("default");
      write_request(&request[at], fields);
    }
    Buffer reply = request;
    const std::uint64_t before = core.lane.ids.get();
    if (core.responder.serve(reply) != DropReason::none) {
      SNOWGUN_CHECK(reply == request && core.lane.ids.get() == before);
      continue;
    }
    for (std::size_t at = 0; at < size; at += message_size) {
      SNOWGUN_CHECK(read_reply(&reply[at]).value().tag == read_request(&request[at]).tag);
    }
  }
  return 0;
}
