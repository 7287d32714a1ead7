// What a supply makes of a reply.
#include "tools/client/cpp/supply/supply.h"

namespace snowgun {
namespace {

// A reload can raise `max_batch` or `max`, and no reply says that it has.
constexpr Nanos limits_last = 5s;
constexpr std::uint64_t most_values_held = 1 << 24;

// None unless it is a refusal that waiting will not mend.
constexpr Cause cause_of(Status status) {
  switch (status) {
    case Status::unknown_stream: return Cause::unknown_stream;
    case Status::exhausted: return Cause::exhausted;
    case Status::bad_request:
    case Status::bad_version: return Cause::bad_request;
    case Status::forbidden: return Cause::forbidden;
    default: return Cause::none;
  }
}

}  // namespace

void Supply::settle(const Flight& flight, TimePoint now) noexcept {
  Server& server = *flight.server;
  const bool on_time =
      flight.number >= first_flight_ && flight.so_far.datagrams > settled_.datagrams;
  // If a retry fell due and was never made, the reply has lain unread: its delay means nothing.
  if (!on_time || now <= late_at_) server.measure(now - flight.sent_at);
  if (!on_time) return;
  settled_ = flight.so_far;
  silences_ = 0;
  late_at_ = awaited() > 0 ? std::max(late_at_, now + server.patience(settings().deadline)) : never;
}

void Supply::on_reply(const Flight& flight, std::span<const Grant> answers,
                      TimePoint now) noexcept {
  settle(flight, now);
  const auto [told, verdict, identity] = record.read(flight, answers, now);
  const auto takes = answers.subspan(flight.questions.size());
  // A counter can refuse a large request and grant a smaller one behind it.
  const bool granted = takes.empty() || std::ranges::count(takes, Status::ok, &Grant::status) > 0;
  const char* misuse = told == Status::bad_request
                           ? "the stream is of a kind that this client does not know"
                       : identity != nullptr ? misuse_of(identity->traits.description, {})
                                             : nullptr;
  Answers::Last& last = answers_.of(*flight.server);
  if (std::holds_alternative<Mismatch>(verdict)) {
    last.status.reset();
  } else if (misuse != nullptr) {
    on_refusal(flight, Grant::refusal(Status::bad_request), misuse, now);
  } else if (told != Status::ok || !granted) {
    on_refusal(flight, granted ? Grant::refusal(told) : takes.front(), nullptr, now);
  } else {
    answers_.forget_refusals(flight.aside);
    last.status = Status::ok;
    last.backoff[0] = last.backoff[flight.aside] = {};
    if (std::holds_alternative<Belongs>(verdict)) hold(flight, answers, now);
  }
  serve(now);
}

void Supply::hold(const Flight& flight, std::span<const Grant> answers, TimePoint now) noexcept {
  if (flight.ids == 0) {
    const Call* call = calls_.first(true);
    if (call != nullptr && call->need.kind == Demand::answer) end_first(true, {});
    return;
  }
  link_.on_ids(*flight.server, now);
  if (now >= limited_until_) {
    limited_until_ = never;
    is_running_out_ = false;
    answers_.forget_limits();
  }
  const auto origin = flight.number >= first_flight_ ? record.use(flight, answers) : std::nullopt;
  if (!origin) return;
  const bool is_snowflake = record.shape.as<Layout>() != nullptr;
  if (!is_snowflake) {
    cache.target.set_timeless(record.shape.as<CodeShape>() != nullptr ? Cache::most_runs
                                                                      : most_values_held);
  } else if (settings().takers >= Takers::threads && asks_ahead) {
    cache.open_lanes();  // a counter's values leave in order, until threads meet at its window
  }
  // Those that have waited come first.
  cache.set_shut(has_calls());
  for (const Grant& grant : answers.subspan(flight.questions.size())) {
    if (grant.status != Status::ok || grant.count == 0 || grant.step == 0 ||
        grant.count > std::min(flight.each, Window::longest_run))
      continue;
    if (settings().ordered) {
      if (grant.value <= highest_) continue;  // it was overtaken by a later reply
      highest_ = grant.last();
    }
    cache.add({grant.value, grant.count, grant.step}, *origin,
              is_snowflake ? flight.sent_at + settings().max_age : never);
  }
}

void Supply::end_first(bool aside, Calls::Outcome outcome) noexcept {
  calls_.end_in_turn([&, first = calls_.first(aside)](const Call& call) {
    return &call == first ? std::optional(outcome) : std::nullopt;
  });
}

void Supply::on_refusal(const Flight& flight, const Grant& grant, const char* misuse,
                        TimePoint now) noexcept {
  Answers::Last& last = answers_.of(*flight.server);
  Backoff& backoff = last.backoff[flight.aside];
  const Call* first = calls_.first(false);
  const std::uint32_t block =
      first != nullptr && first->need.kind == Demand::block ? first->need.count : 0;
  const Cause cause = cause_of(grant.status);
  last.status = grant.status;
  last.refuses_for_good[flight.aside] = false;
  if (grant.status == Status::busy) {
    backoff = {0, now + std::chrono::microseconds(std::min<std::uint64_t>(grant.value, 1'000'000))};
    return;
  }
  if (grant.status == Status::too_many && grant.value > 0 && grant.value < flight.each) {
    last.max_batch = static_cast<std::uint32_t>(grant.value);
    limited_until_ = now + limits_last;
    if (block > last.max_batch) end_first(false, {Cause::too_many});
    return;
  }
  // A counter's last values can still be had, a few at a time.
  if (cause == Cause::exhausted && flight.each > std::max(block, 1U)) {
    is_running_out_ = true;
    if (block == 0) last.max_batch = std::min(last.max_batch, flight.each / 2);
    limited_until_ = now + limits_last;
    return;
  }
  backoff.fail(now, link_.random);
  if (cause == Cause::none) return link_.on_refusal(*flight.server, grant.status, now);
  last.refuses_for_good[flight.aside] = true;
  // The servers' clocks agree, so one that is down would have said the same.
  const bool is_too_high = cause == Cause::bad_request && is_for_higher_id(flight);
  if (!answers_.all_refuse_for_good(flight.aside, is_too_high)) return;
  answers_.forget_refusals(flight.aside);
  if (is_too_high) {
    const Call* call = calls_.first(true);
    if (call != nullptr && call->need.after == flight.argument)
      end_first(true,
                {cause, "that id is ahead of the servers' clocks, or is not an id of this stream"});
    return;
  }
  usage_.used_at = long_ago;  // only a call asks again
  // Unless it was the first call's own fault, the others would hear the same.
  const bool shared = block == 0 && !(cause == Cause::exhausted && cache.held() > 0);
  if (shared) return fail_all(cause, misuse);
  if (flight.each >= block && !cache.is_held_back(now))
    end_first(first == nullptr, {cause, misuse});
}

ClientError Supply::error(Cause cause, const char* misuse) const {
  std::vector<std::string> troubles = answers_.explain(cause);
  if (cause == Cause::bad_request && tenant != 0)
    troubles.emplace_back("the stream's max_tenants may leave no room for it");
  if (cause == Cause::bad_request && highest_ != 0) {
    troubles.emplace_back(
        "the servers' clocks are behind the last id, as after `snowgun clock accept`; "
        "wait until they pass it, or open a new client to start a new order");
  }
  return {cause, fmt::format("no ids from stream {}{}: {}", quote(record.shape.name),
                             tenant != 0 ? fmt::format(" for tenant {}", tenant) : "",
                             misuse != nullptr ? misuse : join(troubles, "; "))};
}

}  // namespace snowgun
