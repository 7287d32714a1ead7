#include "core/serve/responder.h"

#include "core/clock/discipline.h"
#include "core/protocol/server_identity.h"

namespace snowgun {

void Responder::read_segment() noexcept {
  const std::uint64_t sequence = link_.clock.sequence();
  const std::uint32_t breaks = segment_.breaks;
  if (!link_.clock.try_read(segment_)) return;
  clock_sequence_ = sequence;
  if (segment_.breaks != breaks) now_ = {};
}

void Responder::take_policy() noexcept {
  policy_ = &link_.policy.take();
  accounts_ = link_.accounts();
  credit_ = {};
}

void Responder::serve(Burst& burst) noexcept {
  const AccessRules& rules = policy_->rules;
  const bool keyed = !rules.keys.empty();
  const Members arrived = burst.live;
  if (rules.filters_sources) check_sources(burst, rules, link_.vectors);
  if (keyed) {
    signatures_.check(burst, rules);
    answer_burst<true>(burst);
    signatures_.sign(burst);
  } else {
    answer_burst<false>(burst);
  }
  link_.sources.note(burst, arrived, keyed);
}

template <bool keyed>
void Responder::answer_burst(Burst& burst) noexcept {
  with_crc_chosen([&]() {
    for (Members left = burst.live; left;) {
      const std::size_t first = left.front();
      const std::size_t end = end_of_one_shape<keyed>(burst, first);
      const std::uint32_t size = burst.sizes[first];
      const auto slot = keyed ? static_cast<KeySlot>(burst.key_slots[first]) : no_key;
      const Members run = left & Members::first(end);
      left = left - run;

      if (!keyed && !is_datagram_size(size)) [[unlikely]] {
        burst.drop(run, is_signed_datagram_size(size) ? DropReason::trailer : DropReason::length);
        continue;
      }
      const std::size_t messages = size / message_size;
      const NamedClient* client = keyed ? policy_->client_with(slot) : nullptr;
      const std::size_t answered = messages == 1
                                       ? answer_lone_messages(burst, first, end, client)
                                       : answer_datagrams(burst, first, end, messages, client);
      if (keyed) link_.stats.keyed_requests[slot].add(answered * messages);
    }
  });
}

std::size_t Responder::answer_lone_messages(Burst& burst, std::size_t first, std::size_t end,
                                            const NamedClient* client) noexcept {
  std::size_t answered = end - first;
  while (first < end) {
    RowAcrossDatagrams row{&burst.data[first], 0, end - first};
    row.size = count_alike(row);
    if (row.size > 0) [[likely]] {
      answer_row(row, client);
      first += row.size;
    } else {
      burst.drop(Members::only(first++), check_requests({row[0], message_size}));
      --answered;
    }
  }
  return answered;
}

std::size_t Responder::answer_datagrams(Burst& burst, std::size_t first, std::size_t end,
                                        std::size_t messages, const NamedClient* client) noexcept {
  std::size_t answered = end - first;
  while (first < end) {
    std::uint8_t* const* const datagrams = &burst.data[first];
    if (const LikeDatagrams like(datagrams, messages, end - first); like.count > 0) {
      const std::size_t last = (messages - 1) * message_size;
      for (std::size_t at = 0; at < last; at += message_size)
        answer_row(RowAcrossDatagrams{datagrams, at, like.count}, client);
      std::size_t done = 0;
      for (const std::size_t i : like.row_ends)
        answer_row(RowAcrossDatagrams{datagrams, last, i + 1}.after(std::exchange(done, i + 1)),
                   client);
      first += like.count;
      continue;
    }
    if (!answer_datagram({burst.data[first], messages}, client)) [[unlikely]] {
      burst.drop(Members::only(first),
                 check_requests({burst.data[first], messages * message_size}));
      --answered;
    }
    ++first;
  }
  return answered;
}

[[gnu::flatten, gnu::noinline]] bool Responder::answer_datagram(
    RowInDatagram messages, const NamedClient* client) noexcept {
  bool is_good = false;
  with_crc_chosen([&]() {
    is_good = rows_.find(messages, link_.vectors);
    if (!is_good) [[unlikely]]
      return;
    for (const RowInDatagram row : rows_.rows()) answer_row(row, client);
  });
  return is_good;
}

template <class Row>
void Responder::answer_row(Row row, const NamedClient* client) noexcept {
  // With many clients or streams most rows have one request, which needs no loop or product.
  if (row.size == 1) {
    if (grant_together(RowInDatagram{row[0], 1}, client) == 0) answer_alone(row[0], 1, client);
    return;
  }
  // Only a take changes anything, so any other request has one answer for them all.
  if (read_request(row[0]).operation != Operation::take) {
    const auto request = load<std::array<std::uint8_t, message_size>>(row[0]);
    answer_alone(row[0], row.size, client);
    const SameReplies replies(request.data(), row[0]);
#pragma GCC unroll 4
    for (std::size_t i = 1; i < row.size; ++i) replies.write(row[i]);
    return;
  }
  // A take that is answered alone may open a tick or fetch a block, which then serves the rest.
  while (row.size > 0) {
    std::size_t answered = grant_together(row, client);
    if (answered == 0) [[unlikely]] {
      answer_alone(row[0], 1, client);
      answered = 1;
    }
    row = row.after(answered);
  }
}

Account& Responder::account_of(const NamedClient& client, const Lane* lane) const noexcept {
  return accounts_->of(client.number, lane != nullptr ? lane->number : Account::no_lane);
}

// All or none.
bool Responder::spend(const NamedClient& client, std::uint64_t ids) noexcept {
  if (!client.limit) return true;
  std::uint64_t& credit = credit_[client.place];
  if (client.limit->top_up(credit, ids, ids, tsc_now())) return false;
  credit -= ids;
  return true;
}

// Serves plain takes from the tick, the block or the codes in use, under a permit that has not
// changed. Returns how many it served, from the front. With 0, nothing has changed.
template <class Row>
std::size_t Responder::grant_together(Row requests, const NamedClient* client) noexcept {
  const Request request = read_request(requests[0]);
  if (!is_plain_take(requests[0])) return 0;
  Lane* lane = link_.find(request.stream);
  if (lane == nullptr || lane->seen_version != open_version_ ||
      request.count - 1 >= lane->max_batch || (client != nullptr && !client->may_use(lane->number)))
      [[unlikely]] {
    return 0;
  }
  const auto count_for_client = [&](std::size_t granted, std::uint64_t ids) {
    if (client == nullptr) return granted;
    Account& account = account_of(*client, lane);
    account.ids.add(ids);
    account.replies[0].add(granted);
    return granted;
  };

  const std::uint64_t total = requests.size * request.count;
  if (lane->can_cut(request.count, requests.size, now_)) [[likely]] {
    if (client != nullptr && !spend(*client, total)) [[unlikely]]
      return 0;
    const Grant run = lane->cut(static_cast<std::uint32_t>(total), requests.size);
    if (requests.size == 1) {
      write_reply(requests[0], request.tag, run);
      return count_for_client(1, total);
    }
    const LikeReplies replies(request, request.count, run.step);
    std::uint64_t first = run.value;
#pragma GCC unroll 4
    for (std::size_t i = 0; i < requests.size; ++i) {
      replies.write(requests[i], first);
      first += std::uint64_t{request.count} * run.step;
    }
    return count_for_client(requests.size, total);
  }

  if (client != nullptr && client->limit) return 0;
  const std::span<const std::uint64_t> codes = lane->cut_codes(requests.size);
  const LikeReplies replies(request, 1, 1);
  for (std::size_t i = 0; i < codes.size(); ++i) replies.write(requests[i], codes[i]);
  return count_for_client(codes.size(), codes.size());
}

// Flattened, since a Grant that passes through memory costs more than making it.
[[gnu::flatten, gnu::noinline]] void Responder::answer_alone(std::uint8_t* message,
                                                             std::size_t times,
                                                             const NamedClient* client) noexcept {
  const Request request = read_request(message);
  Lane* lane = request.version == wire_version ? link_.find(request.stream) : nullptr;
  const Grant grant = answer(request, lane, client);
  write_reply(message, request.tag, grant);

  // It rides with clients' takes, and idle clients send it too, so it is not counted as a request.
  if (request.operation == Operation::identify && grant.status != Status::bad_version) return;
  const std::uint64_t ids = request.operation == Operation::take ? grant.count : 0;
  const auto status = static_cast<std::size_t>(grant.status);
  if (lane != nullptr) {
    lane->ids.add(ids);
    lane->replies[status].add(times);
  } else {
    (grant.status == Status::bad_version ? link_.stats.bad_version : link_.stats.unknown_stream)
        .add(times);
  }
  if (client == nullptr) return;
  Account& account = account_of(*client, lane);
  account.ids.add(ids);
  account.replies[status].add(times);
}

Grant Responder::answer(const Request& request, Lane* lane, const NamedClient* client) noexcept {
  if (request.version != wire_version) return Grant::refusal(Status::bad_version);
  if (lane == nullptr) return Grant::refusal(Status::unknown_stream);
  if (client != nullptr && !client->may_use(lane->number)) return Grant::refusal(Status::forbidden);
  if (request.operation == Operation::take) return take(*lane, request, client);
  if (request.operation == Operation::identify) return identify(*lane, request.argument);
  if (request.operation == Operation::describe && request.argument == 0) return lane->description;
  return Grant::refusal(Status::bad_request);
}

void Responder::read_permit(Lane& lane) const noexcept {
  Permit permit;
  if (lane.seen_version != version_ && lane.permit.try_read(permit)) {
    lane.set_permit(permit);
    lane.seen_version = version_;
  }
}

Grant Responder::identify(Lane& lane, std::uint64_t part) const noexcept {
  read_permit(lane);
  const auto [server_identity, revision] = lane.identification;
  return server_identity != nullptr ? server_identity->answer(part, revision)
                                    : Grant::refusal(Status::no_lease);
}

Grant Responder::take(Lane& lane, const Request& request, const NamedClient* client) noexcept {
  if (request.count == 0) return Grant::refusal(Status::bad_request);
  read_permit(lane);
  if (request.count > lane.max_batch) return Grant::refusal(Status::too_many, lane.max_batch);
  if (draining_) return Grant::refusal(Status::draining);
  return client != nullptr && client->limit
             ? take_within_limit(lane, request, *client, *client->limit)
             : take_from_source(lane, request);
}

// Ids that are granted count against the limit. So does a new tenant, as one id: its first request
// is refused, yet makes a record in the store for good.
Grant Responder::take_within_limit(Lane& lane, Request request, const NamedClient& client,
                                   const RateLimit& limit) noexcept {
  if (lane.has_counter() && lane.counter().gives_codes()) request.count = 1;
  // A counter grants all or nothing, so no wait would help a request that is larger than this.
  if (lane.has_counter() && request.count > limit.most_at_once())
    return Grant::refusal(Status::too_many, limit.most_at_once());
  const std::uint64_t least = lane.has_counter()
                                  ? request.count
                                  : std::min<std::uint64_t>(request.count, limit.least_part());
  std::uint64_t& credit = credit_[client.place];
  if (const auto wait = limit.top_up(credit, least, request.count, tsc_now())) {
    account_of(client, &lane).limited.add();
    return busy_for(*wait);
  }
  request.count = static_cast<std::uint32_t>(std::min<std::uint64_t>(request.count, credit));
  const auto newcomers = [&] { return lane.has_counter() ? lane.counter().newcomers() : 0; };
  const std::uint64_t newcomers_before = newcomers();
  const Grant grant = take_from_source(lane, request);
  credit -= grant.count + (newcomers() - newcomers_before);
  limit.settle(credit, tsc_now());
  return grant;
}

Grant Responder::take_from_source(Lane& lane, const Request& request) noexcept {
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
