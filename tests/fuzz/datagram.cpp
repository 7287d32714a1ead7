// Any datagram is either answered whole, or left as it was with no id consumed. No grant repeats.
// It runs against every kind of stream, with the real keeper behind them, signed and unsigned.
#include <fmt/core.h>

#include <map>
#include <set>

#include "core/base/check.h"
#include "core/protocol/trailer.h"
#include "tests/support/test_host.h"

namespace snowgun {
namespace {

constexpr Key access_key{7, {1, 2, 3}};
constexpr std::uint64_t most_tenants = 3;

class Server {
 public:
  Server() {
    for (const StreamSpec& spec : streams_) host_.keeper.add_stream(spec);
  }
  // So that the test can tell what was reached.
  ~Server() {
    for (const auto& [what, count] : reached_) fmt::print(stderr, "reached {}: {}\n", what, count);
  }

  void pass_time() {
    host_.pass(300us);
    host_.run();
  }

  // Gives most messages a good magic, stream and CRC, which a fuzzer would seldom find.
  void make_valid(Buffer& datagram) const {
    for (std::size_t at = 0; at + message_size <= datagram.size(); at += message_size) {
      Request request = read_request(&datagram[at]);
      const std::uint32_t choices = request.stream;
      if (choices % 4 < streams_.size()) request.stream = streams_[choices % 4].wire_name();
      if ((choices & 4) == 0) {
        request = {.count = request.count % 300,
                   .tag = request.tag,
                   .argument = request.argument % (most_tenants + 3),
                   .stream = request.stream};
      }
      write_request(&datagram[at], request);
    }
  }

  void offer(const Buffer& request, bool keyed) {
    if (std::exchange(keyed_, keyed) != keyed) {
      auto policy = std::make_shared<AccessPolicy>();
      if (keyed) policy->rules.keys.put(3, access_key);
      host_.links[0]->set_policy(std::move(policy));
    }
    host_.begin_burst();
    Buffer reply = request;
    const std::uint64_t before = ids_granted();
    if (serve_one(host_.responder, reply) != DropReason::none) {
      SNOWGUN_CHECK(reply == request && ids_granted() == before);
      return;
    }
    if (keyed) {
      SNOWGUN_CHECK(is_signed(request, access_key) && is_signed(reply, access_key));
      ++reached_["trailers"];
    }
    SNOWGUN_CHECK(request.size() % message_size == (keyed ? trailer_size : 0));
    for (std::size_t at = 0; at + message_size <= request.size(); at += message_size) {
      const Request asked = read_request(&request[at]);
      const auto [tag, grant] = read_reply(&reply[at]).value();
      SNOWGUN_CHECK(tag == asked.tag);
      if (asked.operation == Operation::take && grant.status == Status::ok) check(asked, grant);
    }
  }

 private:
  void check(const Request& asked, const Grant& grant) {
    const auto spec = std::ranges::find(streams_, asked.stream, &StreamSpec::wire_name);
    SNOWGUN_CHECK(spec != streams_.end() && grant.count >= 1 && grant.count <= asked.count);
    match(
        spec->kind,
        [&](const SnowflakeSpec&) {
          SNOWGUN_CHECK(grant.value > std::max(asked.argument, last_id_));
          last_id_ = grant.last();
          ++reached_["ids"];
        },
        [&](const CounterSpec&) {
          std::uint64_t& last = last_values_[asked.argument];
          SNOWGUN_CHECK(grant.count == asked.count && grant.value > last);
          SNOWGUN_CHECK(last_values_.size() - last_values_.count(0) <= most_tenants);
          last = grant.last();
          ++reached_[asked.argument == 0 ? "counters" : "tenants"];
        },
        [&](const CodeSpec& code) {
          const bool is_new = codes_.insert(grant.value).second;
          SNOWGUN_CHECK(is_new && grant.count == 1 && grant.value < code.shape.space());
          ++reached_["codes"];
        });
  }

  [[nodiscard]] std::uint64_t ids_granted() const {
    std::uint64_t total = 0;
    for (const StreamSpec& spec : streams_)
      total += host_.links[0]->find(spec.wire_name())->ids.get();
    return total;
  }

  // The codes are few, so that they run out.
  const std::vector<StreamSpec> streams_{
      snowflake_stream(),
      {.name = "counter", .kind = CounterSpec{.step = 3, .max_tenants = most_tenants}},
      {.name = "code", .kind = CodeSpec{{.start = 0, .max = 32 * 32 * 32 - 1}, {3, 32}}}};
  MemoryStore store_;
  TestHost host_{store_};
  bool keyed_ = false;
  Id last_id_ = 0;
  std::map<std::uint64_t, std::uint64_t> last_values_;  // by tenant
  std::set<std::uint64_t> codes_;
  std::map<std::string_view, std::uint64_t> reached_;
};

}  // namespace
}  // namespace snowgun

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace snowgun;
  static Server server;
  server.pass_time();
  const Buffer raw(data, data + size);
  Buffer valid = raw;
  server.make_valid(valid);
  Buffer with_trailer = valid;
  with_trailer.resize(size / message_size * message_size + trailer_size);
  sign(with_trailer, access_key);

  for (const bool keyed : {false, true}) {
    server.offer(raw, keyed);
    server.offer(valid, keyed);
    server.offer(with_trailer, keyed);
  }
  return 0;
}
