#include "core/responder.h"

#include "core/clock_discipline.h"

namespace snowgun {

void Responder::read_segment() noexcept {
  const std::uint64_t sequence = link_.clock.sequence();
  const std::uint32_t breaks = segment_.breaks;
  if (!link_.clock.try_read(segment_)) return;
  clock_sequence_ = sequence;
  if (segment_.breaks != breaks) now_ = {};
}

void Responder::answer_fully(std::uint8_t* message) noexcept {
  const Request request = read_request(message);
  write_reply(message, request.tag, answer(request));
}

Grant Responder::answer(const Request& request) noexcept {
  if (request.version != wire_version) {
    link_.stats.bad_version.add();
    return Grant::refusal(Status::bad_version);
  }
  Lane* lane = link_.find(request.stream);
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

Grant Responder::take(Lane& lane, const Request& request) noexcept {
  if (request.count == 0) return Grant::refusal(Status::bad_request);
  if (request.count > lane.max_batch) return Grant::refusal(Status::too_many, lane.max_batch);
  if (draining_) return Grant::refusal(Status::draining);
  Permit permit;
  if (lane.seen_version != version_ && lane.permit.try_read(permit)) {
    if (lane.counter) {
      lane.counter->set_permit(permit);
    } else {
      lane.issuer.set_permit(permit);
    }
    lane.seen_version = version_;
  }
  if (lane.counter) return lane.counter->take(request.count, request.argument);

  if (!segment_.trusted) return Grant::refusal(Status::clock_fault);
  // The next sample brings a segment that covers the counter again.
  if (!clock_ok_) return busy_for(clock_sample_interval / 10);
  const Grant grant = lane.issuer.take(request.count, request.argument, now_);
  if (grant.status == Status::ok &&
      !link_.admit(lane.issuer.last_issued(), lane.issuer.permit().term)) {
    permit = lane.issuer.permit();
    permit.status = Status::no_lease;
    lane.issuer.set_permit(permit);
    return Grant::refusal(Status::no_lease);
  }
  return grant;
}

}  // namespace snowgun
