// Every width of vector makes of a burst of frames exactly what the plain parser makes of them one
// by one: the same drops, for the same reasons, and the same replies and signatures to the byte.
// The input is a recipe for each frame, since a fuzzer would seldom find a good one by itself.
#include <fmt/core.h>
#include <fuzzer/FuzzedDataProvider.h>

#include <map>

#include "core/base/check.h"
#include "core/base/random.h"
#include "tests/support/plain_parser.h"

namespace snowgun {
namespace {

constexpr std::array<Key, 3> keys{Key{7, {1, 2, 3}}, Key{8, {4, 5}},
                                  Key{9, {6}}};  // the last is unknown
constexpr std::array<KeySlot, 2> slots_in_use{1, key_slots - 1};
constexpr std::array<std::string_view, 5> stream_names{"default", "other", "counter", "code",
                                                       "none"};

struct Core : TestCore {
  explicit Core(Vectors vectors) : TestCore(snowflake_stream(), vectors) {
    for (const StreamSpec& spec :
         {StreamSpec{.name = "other", .kind = snowflake_stream("sonyflake").kind},
          StreamSpec{.name = "counter", .kind = CounterSpec{.step = 3}},
          StreamSpec{.name = "code", .kind = CodeSpec{}}}) {
      Lane& added = link.add_lane(spec, 2s, 1);
      link.publish(added, open_permit({16, 1}));
      if (added.has_counter()) added.counter().refills.push({.block = {0, CodeShape{}.space()}});
    }
  }
};

// Each bit of `choices` makes one. The first key may be a named client's, which has every stream
// but "other".
std::shared_ptr<const AccessPolicy> make_policy(unsigned choices) {
  auto policy = std::make_shared<AccessPolicy>();
  AccessRules& rules = policy->rules;
  rules.filters_sources = (choices & 1) != 0;
  for (const char* network : {"10.0.0.0/8", "198.18.0.0/25", "fd00::/121", "fd01::/32"})
    rules.networks[rules.network_count++] = Network::parse(network);
  if ((choices & 2) == 0) return policy;
  rules.takes_unsigned = (choices & 4) != 0;
  rules.keys.put(slots_in_use[0], keys[0]);
  rules.keys.put(slots_in_use[1], keys[1]);
  if ((choices & 8) != 0) policy->add({.streams = 0b1101}, {slots_in_use[0]});
  return policy;
}

bool seldom(FuzzedDataProvider& input) { return input.ConsumeIntegral<std::uint8_t>() % 8 == 7; }

void perhaps_damage(Buffer& bytes, FuzzedDataProvider& input) {
  if (!seldom(input)) return;
  if (seldom(input))
    return bytes.resize(input.ConsumeIntegralInRange<std::size_t>(0, bytes.size() + 40));
  for (int i = input.ConsumeIntegralInRange(1, 3); i > 0 && !bytes.empty(); --i)
    bytes[input.ConsumeIntegralInRange<std::size_t>(0, bytes.size() - 1)] =
        input.ConsumeIntegral<std::uint8_t>();
}

// `request` is the last one made. Most are like it.
// It has `questions` before it, as a library's has.
Buffer make_payload(Request& request, std::size_t questions, bool keyed,
                    FuzzedDataProvider& input) {
  std::vector<Request> requests(seldom(input) ? input.ConsumeIntegralInRange(2, 33) : 1);
  const std::size_t odd_one = input.ConsumeIntegral<std::uint8_t>() % (4 * requests.size());
  for (std::size_t i = 0; i < requests.size(); ++i) {
    if (i == odd_one) {
      request.stream = crc32c(input.PickValueInArray(stream_names));
      request.count = seldom(input) ? input.ConsumeIntegral<std::uint32_t>()
                                    : input.ConsumeIntegralInRange(1, 200);
      request.argument = seldom(input) ? input.ConsumeIntegral<std::uint64_t>() : 0;
      request.operation =
          seldom(input) ? Operation{input.ConsumeIntegral<std::uint8_t>()} : Operation::take;
    }
    request.tag = mix64(request.tag + 1);
    requests[i] = request;
  }
  for (std::size_t i = 0; i < questions; ++i) {
    const Operation operation = seldom(input) || i == 2 ? Operation::describe : Operation::identify;
    requests.insert(requests.begin(),
                    {operation, 0, mix64(request.tag + i), i % 2 << 32, request.stream});
  }
  Buffer payload = datagram_of(requests);
  perhaps_damage(payload, input);
  if (keyed == seldom(input)) return payload;
  payload.resize(payload.size() + trailer_size);
  sign(payload, seldom(input) ? keys[2] : keys[input.ConsumeBool() ? 0 : 1]);
  perhaps_damage(payload, input);
  return payload;
}

Buffer make_frame(Request& request, std::size_t questions, bool keyed, FuzzedDataProvider& input) {
  static const Buffer arp = Buffer(6, 0xFF) + client_v4.mac + Buffer{8, 6, 0, 1, 8, 0, 6, 4, 0, 1} +
                            client_v4.mac + client_v4.ip + Buffer(6) + server_v4.ip;
  static const std::array<Buffer, 4> tags{Buffer{}, Buffer{0x81, 0, 0, 7},
                                          Buffer{0x88, 0xA8, 0, 3, 0x81, 0, 0, 7}, Buffer{}};
  const auto shape = input.ConsumeIntegral<std::uint8_t>();
  if (shape == 0xFF) return input.ConsumeBytes<std::uint8_t>(input.ConsumeIntegral<std::uint8_t>());
  const bool v4 = shape / 4 % 2 == 0;
  Station client = v4 ? client_v4 : client_v6;
  client.ip.back() = shape;  // over half of these are allowed
  Buffer frame = shape > 0xF8
                     ? arp
                     : udp_frame(client, v4 ? server_v4 : server_v6,
                                 make_payload(request, questions, keyed, input), tags[shape % 4]);
  const std::size_t ip_offset = ethernet_size + tags[shape % 4].size();
  perhaps_damage(frame, input);
  if (v4 && frame.size() >= ip_offset + ipv4_size && !seldom(input))
    mend_ipv4_checksum(frame, ip_offset);
  return frame;
}

class Comparison {
 public:
  Comparison() {
    for (unsigned choices = 0; choices < policies_.size(); ++choices)
      policies_[choices] = make_policy(choices);
    for (const Vectors vectors : supported_vectors())
      cores_.push_back(std::make_unique<Core>(vectors));
  }
  // So that the test can tell what was reached.
  ~Comparison() {
    for (const auto& [what, count] : reached_) fmt::print(stderr, "reached {}: {}\n", what, count);
  }

  void run(FuzzedDataProvider& input) {
    const auto& policy = policies_[input.ConsumeIntegral<std::uint8_t>() % policies_.size()];
    const AccessRules& rules = policy->rules;
    const Offload offload = input.PickValueInArray({Offload::none, Offload::ipv4, Offload::all});
    const bool trusts_sums = offload != Offload::none && input.ConsumeBool();
    const std::size_t questions = input.ConsumeBool() ? input.ConsumeIntegralInRange(1, 4) : 0;
    Request request = take_request();
    std::vector<Buffer> frames;
    while (frames.size() < max_burst && input.remaining_bytes() > 0)
      frames.push_back(make_frame(request, questions, !rules.keys.empty(), input));

    now_ += 300us;
    plain_.set_time(now_);
    std::vector<Answer> expected;
    for (const Buffer& frame : frames) {
      expected.push_back(answer_plainly(frame, trusts_sums, *policy));
      ++reached_[drop_reason_names[static_cast<std::size_t>(expected.back().dropped)]];
    }
    if (!rules.keys.empty() &&
        std::ranges::count(expected, DropReason::none, &Answer::dropped) >= 8)
      ++reached_["signed_bursts"];
    for (const auto& core : cores_) {
      core->link.set_policy(policy);
      core->set_time(now_);
      SNOWGUN_CHECK(answer_frames(frames, *core, port_, offload, trusts_sums) == expected);
      for (const std::string_view name : std::span(stream_names).first(4)) {
        const Lane& own = *core->link.find(crc32c(name));
        const Lane& plain = *plain_.link.find(crc32c(name));
        SNOWGUN_CHECK(own.ids.get() == plain.ids.get() &&
                      own.replies[0].get() == plain.replies[0].get());
      }
    }
  }

 private:
  Answer answer_plainly(const Buffer& frame, bool trusts_sums, const AccessPolicy& policy) {
    plain::Parsed parsed = plain::parse(frame, trusts_sums, port_);
    if (parsed.as_a_neighbour != nullptr) {
      Buffer room = frame;
      room.resize(std::max(room.size(), min_frame_room));
      Frame answer{room.data(), parsed.size};
      const DropReason reason = parsed.as_a_neighbour(answer, parsed.ip_offset, port_);
      return reason != DropReason::none ? Answer{reason}
                                        : Answer{reason, plain::slice(room, 0, answer.size)};
    }
    if (parsed.dropped != DropReason::none) return {parsed.dropped};
    const DropReason reason =
        plain::serve(parsed.payload, plain::address_of(parsed.from.ip), policy.rules, slots_in_use,
                     [&](Bytes message, KeySlot slot) {
                       const Request request = read_request(message.data());
                       if (policy.client_with(slot) == nullptr ||
                           request.stream != crc32c("other") || request.version != wire_version) {
                         serve_one(plain_.responder, message);
                         return;
                       }
                       write_reply(message.data(), request.tag, Grant::refusal(Status::forbidden));
                       ++reached_["forbidden"];
                     });
    return reason != DropReason::none ? Answer{reason}
                                      : Answer{reason, plain::reply_to(frame, parsed)};
  }

  const PortAddresses port_ = test_port();
  std::array<std::shared_ptr<const AccessPolicy>, 16> policies_;
  Core plain_{Vectors::portable};
  std::vector<std::unique_ptr<Core>> cores_;
  UnixTime now_ = test_time;
  std::map<std::string_view, std::uint64_t> reached_;
};

}  // namespace
}  // namespace snowgun

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static snowgun::Comparison comparison;
  FuzzedDataProvider input(data, size);
  comparison.run(input);
  return 0;
}
