// Which replies an Exchange believes, and what it makes of them.
#include <algorithm>
#include <utility>

#include "core/base/match.h"
#include "tools/client/cpp/session/exchange.h"

namespace snowgun {
namespace {

// Long enough for `snowgun drain --wait` to see that its clients have gone.
constexpr Nanos drained_pause = 10s;
// A reload can raise `max_batch` or `max`, and no reply says that it has.
constexpr Nanos limits_last = 5s;
constexpr std::uint64_t most_values_held = 1 << 24;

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

// Why the options do not suit the stream; null if they do.
const char* misuse_of(const ClientOptions& options, const Description& description) noexcept {
  if (options.tenant != 0 && !std::holds_alternative<CounterShape>(description))
    return "only a counter has tenants";
  const Layout* layout = std::get_if<Layout>(&description);
  if (options.ordered && (layout == nullptr || layout->order == FieldOrder::worker_time_sequence))
    return "only Snowflake ids that start with their time can be ordered";
  return nullptr;
}

}  // namespace

Flight* Exchange::find_awaited(std::size_t server, std::uint64_t first_tag) noexcept {
  if (server >= servers_.size()) return nullptr;
  for (const auto flights :
       {std::span<Flight>(flights_), std::span<Flight>(servers_[server].probes)}) {
    for (Flight& each : flights) {
      if (each.first_tag == first_tag && each.server == server && each.messages > 0) return &each;
    }
  }
  return nullptr;
}

[[gnu::flatten]] void Exchange::on_datagram(std::size_t server, ConstBytes bytes,
                                            TimePoint now) noexcept {
  if (bytes.size() < message_size) return;
  const auto first_tag = load<std::uint64_t>(&bytes[8]);
  Flight* awaited = find_awaited(server, first_tag);
  if (awaited == nullptr ||
      bytes.size() != awaited->messages * message_size + (awaited->key ? trailer_size : 0) ||
      (awaited->key && !is_signed(bytes, *awaited->key)))
    return;
  for (std::size_t i = 0; i < awaited->messages; ++i) {
    const auto reply = read_reply(&bytes[i * message_size]);
    if (!reply || reply->tag != first_tag + i) return;
    grants_[i] = reply->grant;
  }

  const Flight flight = std::exchange(*awaited, {});
  // If a retry fell due and was never made, the reply has lain unread: its delay means nothing.
  const bool awaited_now = awaited == &flights_[latest_] && retry_at_;
  if (flight.count > 0 && (!awaited_now || now <= *retry_at_))
    servers_[server].measure(std::min(now - flight.sent_at, 4 * servers_[server].patience()));
  watch().on_reply(server, servers_[server].round_trip, now);
  if (awaited_now) retry_at_.reset();
  if (flight.count > 0) unanswered_ = 0;
  on_reply(flight, std::span(grants_).first(flight.messages), now);
  cache.age(now);
}

void Exchange::on_reply(const Flight& flight, std::span<const Grant> grants,
                        TimePoint now) noexcept {
  ServerState& server = servers_[flight.server];
  const auto takes = grants.subspan(flight.questions.size());
  // A counter can refuse a large request and grant a smaller one behind it.
  const bool granted = std::ranges::count(takes, Status::ok, &Grant::status) > 0;
  const Status told = server.inquiry.read(flight.questions, grants);
  if (told != Status::ok) {
    if (told == Status::bad_request)
      misuse = "the stream is of a kind that this client does not know";
    // A server that was set aside for lacking `identify` would not have refused it in this way.
    const auto& why = used().why_set_aside(flight.server);
    if (told == Status::unknown_stream || (why && why->reason == Mismatch::Reason::unidentified)) {
      server.has_more_to_say = false;
      take_back(flight.server);
    }
    if (!takes.empty()) on_refusal(flight, granted ? Grant::refusal(told) : takes.front(), now);
    return;
  }
  const Origin origin{ClusterId{grants.front().value}, grants.front().count};
  if (!server.inquiry.cannot_identify() &&
      freshness.on_report(origin, flight.server, flight.sent_at))
    cache.drop_obsolete();
  const Verdict verdict = judge(flight);
  if (takes.empty() || std::holds_alternative<Mismatch>(verdict)) return;

  const Identity* identity = server.inquiry.identity();
  if (const char* why = identity != nullptr
                            ? misuse_of(settings_.options, identity->traits.description)
                            : nullptr) {
    misuse = why;
    return on_refusal(flight, Grant::refusal(Status::bad_request), now);
  }
  if (!granted) return on_refusal(flight, takes.front(), now);
  for (ServerHealth& each : servers_) each.refuses_for_good = false;
  server.status = Status::ok;
  server.failures = 0;
  server.avoid_until = {};
  if (now >= limited_until_) forget_limits();
  if (identity == nullptr || !std::holds_alternative<Belongs>(verdict)) return;
  watch().on_ids(flight.server, now);
  hold(flight, *identity, origin, takes);
}

Verdict Exchange::judge(const Flight& flight) noexcept {
  ServerState& server = servers_[flight.server];
  const Verdict verdict = used().judge(server.inquiry, flight.questions.links);
  match(
      verdict,
      [&](Belongs) {
        take_back(flight.server);
        used().extend(*server.inquiry.identity());
        // The rest of its pool is fetched now, since it may be dead when that is needed.
        server.has_more_to_say = !server.inquiry.is_complete();
      },
      [&](Undecided) { server.has_more_to_say = true; },
      [&](const Mismatch& mismatch) {
        if (used().set_aside(flight.server, mismatch))
          watch().on_verdict(flight.server, settings_.options.stream, &mismatch);
        server.has_more_to_say = false;
        server.status.reset();
      });
  if (server.has_more_to_say) server.probed_at = {};
  return verdict;
}

void Exchange::take_back(std::size_t server) noexcept {
  if (used().take_back(server)) watch().on_verdict(server, settings_.options.stream, nullptr);
}

void Exchange::hold(const Flight& flight, const Identity& identity, Origin origin,
                    std::span<const Grant> takes) noexcept {
  if (freshness.watch(origin, flight.server, flight.sent_at)) cache.drop_obsolete();
  // A later request has been answered with another revision.
  if (freshness.is_obsolete(origin)) return;
  learn(identity.traits.description);
  used().add(identity);
  bool any = false;
  for (const Grant& grant : takes) {
    if (grant.status != Status::ok || grant.count == 0 || grant.count > flight.count ||
        grant.step == 0)
      continue;
    // The answer to a hedge can be overtaken by a later one.
    if (settings_.options.ordered && grant.value <= highest_) continue;
    highest_ = grant.last();
    const Run run{grant.value, grant.count, grant.step};
    if (!servers_[flight.server].inquiry.is_complete()) used().add_workers_of(run, identity);
    cache.add(run, origin, flight.sent_at);
    any = true;
  }
  if (!any) return;
  need_ = 0;
  refusal = Cause::none;
  // Without prefetching, a second answer to the same need would be held, and grow old.
  if (!settings_.options.prefetch && !is<CodeShape>()) {
    await_none();
    retry_at_.reset();
  }
}

void Exchange::learn(const Description& described) noexcept {
  if (description) return;
  description = described;
  misuse = nullptr;
  match(
      described, [](const Layout&) {},
      [&](const CounterShape&) { cache.set_timeless(most_values_held); },
      [&](const CodeShape&) { cache.set_timeless(IdCache::spare_runs); });
}

void Exchange::forget_limits() noexcept {
  limited_until_ = TimePoint::max();
  asks_ahead = settings_.asks_ahead;
  for (ServerHealth& server : servers_) server.max_batch = ServerHealth{}.max_batch;
}

void Exchange::on_refusal(const Flight& flight, const Grant& grant, TimePoint now) noexcept {
  ServerHealth& server = servers_[flight.server];
  server.status = grant.status;
  server.refuses_for_good = false;
  if (grant.status == Status::busy) {
    server.failures = 0;
    server.avoid_until =
        now + std::chrono::microseconds(std::min<std::uint64_t>(grant.value, 1'000'000));
    return;
  }
  if (grant.status == Status::too_many && grant.value > 0 && grant.value < flight.count) {
    server.max_batch = static_cast<std::uint32_t>(grant.value);
    limited_until_ = now + limits_last;
    if (need_whole_ && need_ > server.max_batch) refuse(Cause::too_many);
    return;
  }
  // A counter's last values can still be had, a few at a time.
  if (grant.status == Status::exhausted && flight.count > (need_whole_ ? std::max(need_, 1U) : 1)) {
    asks_ahead = false;
    if (!need_whole_) server.max_batch = flight.count / 2;
    limited_until_ = now + limits_last;
    return;
  }
  server.fail(now, random_);
  if (cause_of(grant.status) == Cause::none) watch().on_refusal(flight.server, grant.status, now);
  if (grant.status == Status::draining)
    server.avoid_until = now + random_.between(drained_pause, 2 * drained_pause);
  // One server may lack a stream that the others have, as while it is being rolled out.
  server.refuses_for_good = cause_of(grant.status) != Cause::none;
  const auto is_final = [](const ServerHealth& each) {
    return each.status ? each.refuses_for_good : each.error == name_unresolved;
  };
  if (!std::ranges::all_of(servers_, is_final)) return;
  for (ServerHealth& each : servers_) each.refuses_for_good = false;
  refuse(cause_of(grant.status));
}

}  // namespace snowgun
