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

void Responder::serve(Burst burst) noexcept {
  // Verify.
  if (access_.filters_sources) check_sources(burst, access_, link_.vectors);
  if (access_.keyed) signatures_.check(burst, access_);
  groups_.gather(burst, access_.keyed ? trailer_size : 0);

  // Grant, and write.
  with_crc_chosen([this]() __attribute__((always_inline)) {
    for (std::size_t group = 0; group < groups_.size(); ++group) answer_group(groups_[group]);
  });

  // Sign.
  if (!access_.keyed) return;
  signatures_.sign(burst);
  count_by_key(burst);
}

// A request that is answered alone may open a tick or fetch a block, which then serves the rest.
[[gnu::always_inline]] inline void Responder::answer_group(LikeRequests requests) noexcept {
  while (!requests.empty()) {
    std::size_t answered = grant_together(requests);
    if (answered == 0) [[unlikely]] {
      answer_alone(requests.front());
      answered = 1;
    }
    requests = requests.subspan(answered);
  }
}

// Serves plain takes from the tick, the block or the codes in use, under a permit that has not
// changed. Returns how many it served, from the front. With 0, nothing has changed.
[[gnu::always_inline]] inline std::size_t Responder::grant_together(
    LikeRequests requests) noexcept {
  const Request request = read_request(requests.front());
  if (!is_plain_take(requests.front())) return 0;
  Lane* lane = link_.find(request.stream);
  if (lane == nullptr || lane->seen_version != open_version_ ||
      request.count - 1 >= lane->max_batch) [[unlikely]] {
    return 0;
  }

  const std::uint64_t total = requests.size() * request.count;
  if (lane->can_cut(request.count, requests.size(), now_)) [[likely]] {
    const Grant run = lane->cut(static_cast<std::uint32_t>(total), requests.size());
    const LikeReplies replies(request, request.count, run.step);
    std::uint64_t first = run.value;
#pragma GCC unroll 4
    for (std::uint8_t* message : requests) {
      replies.write(message, first);
      first += std::uint64_t{request.count} * run.step;
    }
    return requests.size();
  }

  const std::span<const std::uint64_t> codes = lane->cut_codes(requests.size());
  const LikeReplies replies(request, 1, 1);
  for (std::size_t i = 0; i < codes.size(); ++i) replies.write(requests[i], codes[i]);
  return codes.size();
}

// Flattened, since a Grant that passes through memory costs more than making it.
[[gnu::flatten, gnu::noinline]] void Responder::answer_alone(std::uint8_t* message) noexcept {
  const Request request = read_request(message);
  write_reply(message, request.tag, answer(request));
}

void Responder::count_by_key(Burst burst) noexcept {
  for (std::size_t i = 0; i < burst.size(); ++i) {
    if (burst[i].is_live())
      link_.stats.keyed_requests[signatures_.key_slot(i)].add(burst[i].size / message_size);
  }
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
  read_permit(lane);
  if (request.count > lane.max_batch) return Grant::refusal(Status::too_many, lane.max_batch);
  if (draining_) return Grant::refusal(Status::draining);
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
