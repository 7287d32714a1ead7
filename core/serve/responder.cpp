#include "core/serve/responder.h"

#include "core/clock/discipline.h"
#include "core/protocol/credentials.h"
#include "core/protocol/trailer.h"

namespace snowgun {

void Responder::read_segment() noexcept {
  const std::uint64_t sequence = link_.clock.sequence();
  const std::uint32_t breaks = segment_.breaks;
  if (!link_.clock.try_read(segment_)) return;
  clock_sequence_ = sequence;
  if (segment_.breaks != breaks) now_ = {};
}

void Responder::read_access() noexcept {
  const std::uint64_t sequence = link_.access.sequence();
  if (link_.access.try_read(access_)) access_sequence_ = sequence;
}

// Undamaged requests that differ only in their tags are served from one cut. If they are not, or it
// cannot be made, nothing changes.
bool Responder::answer_alike(Bytes messages) noexcept {
  if (!is_datagram_size(messages.size())) return false;
  const auto head = load<std::uint64_t>(messages.data());
  const Request first = read_request(messages.data());
  const std::size_t requests = messages.size() / message_size;
  const std::uint64_t total = requests * first.count;
  Lane* lane = lane_for_plain_take(messages.data());
  if (lane == nullptr || (lane->has_counter() && lane->counter().makes_codes()) ||
      total > UINT32_MAX || !lane->can_cut(static_cast<std::uint32_t>(total), now_)) {
    return false;
  }
  std::uint8_t* const end = messages.data() + messages.size();
  for (const std::uint8_t* message = messages.data(); message != end; message += message_size) {
    const std::uint64_t tail =
        first.stream |
        std::uint64_t{crc32c_of_28(head, load<std::uint64_t>(message + 8), 0, first.stream)} << 32;
    if (((load<std::uint64_t>(message) ^ head) | load<std::uint64_t>(message + 16) |
         (load<std::uint64_t>(message + 24) ^ tail)) != 0)
      return false;
  }
  Grant grant = lane->cut(static_cast<std::uint32_t>(total), requests);
  grant.count = first.count;
  for (std::uint8_t* message = messages.data(); message != end; message += message_size) {
    write_reply(message, load<std::uint64_t>(message + 8), grant);
    grant.value += std::uint64_t{grant.count} * grant.step;
  }
  return true;
}

DropReason Responder::serve_with_trailer(Bytes datagram) noexcept {
  if (datagram.size() < trailer_size || !is_datagram_size(datagram.size() - trailer_size)) {
    return is_datagram_size(datagram.size()) ? DropReason::trailer : DropReason::length;
  }
  const Bytes messages = datagram.first(datagram.size() - trailer_size);
  const auto number = load<std::uint32_t>(&datagram[messages.size()]);
  const auto* key = std::ranges::find_if(
      access_.keys, [&](const auto& each) { return each && each->number == number; });
  if (key == access_.keys.end() || !is_signed(datagram, **key)) return DropReason::trailer;
  const DropReason reason = serve_messages(messages);
  if (reason != DropReason::none) return reason;
  link_.stats.keyed_requests[key - access_.keys.begin()].add(messages.size() / message_size);
  sign(datagram, **key);
  return DropReason::none;
}

// Flattened, since a Grant that passes through memory costs more than making it.
[[gnu::flatten]] void Responder::answer_fully(std::uint8_t* message) noexcept {
  const Request request = read_request(message);
  write_reply(message, request.tag, answer(request));
}

Grant Responder::answer(const Request& request) noexcept {
  if (request.version != wire_version) {
    link_.stats.bad_version.add();
    return Grant::refusal(Status::bad_version);
  }
  Lane* lane = link_.find(request.stream);
  if (request.operation == Operation::identify) return identify(lane, request.argument);
  if (lane == nullptr) {
    link_.stats.unknown_stream.add();
    return Grant::refusal(Status::unknown_stream);
  }
  Grant grant = Grant::refusal(Status::bad_request);
  if (request.operation == Operation::take) {
    grant = take(*lane, request);
    lane->ids.add(grant.count);
  } else if (request.operation == Operation::describe && request.argument == 0) {
    grant = lane->description;
  }
  lane->replies[static_cast<std::size_t>(grant.status)].add();
  return grant;
}

void Responder::read_permit(Lane& lane) const noexcept {
  Permit permit;
  if (lane.seen_version != version_ && lane.permit.try_read(permit)) {
    lane.set_permit(permit);
    lane.seen_version = version_;
  }
}

// It rides with clients' takes, and idle clients send it too, so it is not counted as a request.
Grant Responder::identify(Lane* lane, std::uint64_t part) const noexcept {
  if (lane == nullptr) return Grant::refusal(Status::unknown_stream);
  read_permit(*lane);
  const auto [credentials, era] = lane->identification;
  return credentials != nullptr ? credentials->answer(part, era) : Grant::refusal(Status::no_lease);
}

Grant Responder::take(Lane& lane, const Request& request) noexcept {
  if (request.count == 0) return Grant::refusal(Status::bad_request);
  if (request.count > lane.max_batch) return Grant::refusal(Status::too_many, lane.max_batch);
  if (draining_) return Grant::refusal(Status::draining);
  read_permit(lane);
  return match(
      lane.source,
      [&](Issuer& issuer) {
        if (!segment_.trusted) return Grant::refusal(Status::clock_fault);
        // The next sample brings a segment that covers the TSC again.
        if (!clock_ok_) return busy_for(clock_sample_interval / 10);
        return issuer.take(request.count, request.argument, now_);
      },
      [&](const std::unique_ptr<CounterLane>& counter) {
        return counter->take(request.count, request.argument);
      });
}

}  // namespace snowgun
