#include "tools/client/cpp/exchange.h"

#include <algorithm>
#include <utility>

#include "core/base/match.h"

namespace snowgun {
namespace {

// While a caller waits, even a server that keeps failing is tried this often.
constexpr Nanos longest_pause_in_need = 50ms;
constexpr Nanos longest_pause = 1s;
// Long enough for `snowgun drain --wait` to see that its clients have gone.
constexpr Nanos drained_pause = 10s;
constexpr std::uint64_t most_values_held = 1 << 24;
// Three of these fit in the half second between the start of a check and the end of the trust.
constexpr Nanos check_pause = 100ms;
// A server of the first release counts a check as a request, and `drain --wait` waits for those to
// stop. So its ids are checked ahead of need only for this long after one was taken.
constexpr Nanos first_release_checks = 5s;

constexpr Cause cause_of(Status status) {
  switch (status) {
    case Status::unknown_stream: return Cause::unknown_stream;
    case Status::exhausted: return Cause::exhausted;
    case Status::bad_request:
    case Status::bad_version: return Cause::bad_request;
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

Origin origin_in(const Grant& identified, std::size_t server) noexcept {
  if (identified.status != Status::ok) return {server + 1};
  return {identified.value, identified.count};
}

}  // namespace

Exchange::Exchange(const ExchangeSettings& settings, std::span<ServerState> servers, Run& current,
                   std::uint64_t seed) noexcept
    : freshness(servers.size(), std::min(check_pause, settings.options.deadline / 8)),
      cache(current, settings.options.max_age, freshness),
      prefetch(settings.options.prefetch),
      settings_(settings),
      servers_(servers),
      random_(seed),
      next_tag_(random_.next()) {
  std::ranges::fill(servers_, ServerState{});
}

bool Exchange::provide(std::uint32_t count, bool whole) noexcept {
  if (whole && count > 1 && description && !is<CounterShape>()) {
    misuse = "only a counter gives whole blocks";
    refuse(Cause::bad_request);
    return false;
  }
  if (cache.advance(whole ? count : 1)) return true;
  // Ids that are only waiting for their check need no others to be taken.
  need_check_ = cache.is_held_back();
  need_ = need_check_ ? 0 : count;
  need_whole_ = whole;
  return false;
}

void Exchange::refuse(Cause cause) noexcept {
  refusal = cause;
  need_ = 0;
}

// The first that is not being avoided; or else the one that can be tried soonest, and when.
std::pair<std::size_t, TimePoint> Exchange::next_server(TimePoint now) const noexcept {
  std::pair<std::size_t, TimePoint> best{0, TimePoint::max()};
  for (std::size_t i = 0; i < servers_.size(); ++i) {
    if (used().why_set_aside(i)) continue;
    const ServerHealth& server = servers_[i];
    if (server.avoid_until <= now) return {i, server.avoid_until};
    const TimePoint at = std::min(
        server.avoid_until, server.tried_at + (need_ > 0 ? longest_pause_in_need : longest_pause));
    if (at < best.second) best = {i, at};
  }
  return best;
}

TimePoint Exchange::next_check() const noexcept {
  if (freshness.is_checking()) return freshness.next_step();
  const auto origin = cache.origin_to_check();
  if (!origin) return TimePoint::max();
  const TimePoint due = freshness.check_due(*origin);
  const bool idle = !need_check_ && due > cache.used_at() + first_release_checks;
  return origin->is_first_release() && idle ? TimePoint::max() : due;
}

// A server that is set aside gets no takes, which would waste its ids and hold up a caller.
TimePoint Exchange::next_probe(std::size_t server) const noexcept {
  if (!servers_[server].has_more_to_say && !used().why_set_aside(server)) return TimePoint::max();
  return servers_[server].probed_at + (need_ > 0 ? longest_pause_in_need : longest_pause);
}

TimePoint Exchange::next_deadline() const noexcept {
  const TimePoint asking = retry_at_     ? *retry_at_
                           : wants_ids() ? next_server(TimePoint::min()).second
                                         : TimePoint::max();
  TimePoint deadline = std::min({asking, cache.next_change(), next_check()});
  for (std::size_t i = 0; i < servers_.size(); ++i) deadline = std::min(deadline, next_probe(i));
  return deadline;
}

std::optional<Session::Datagram> Exchange::next_datagram(TimePoint now) noexcept {
  if (freshness.conclude(now)) cache.drop_obsolete();
  cache.age(now);
  if (const auto datagram = ask_for_ids(now)) return datagram;
  const auto index = server_to_probe(now);
  if (!index) return std::nullopt;
  auto& probes = servers_[*index].probes;
  std::copy_backward(probes.begin(), probes.end() - 1, probes.end());
  probes.front() = write_questions(*index, now);
  return seal(probes.front());
}

std::optional<std::size_t> Exchange::server_to_probe(TimePoint now) noexcept {
  const auto origin = cache.origin_to_check();
  if (origin && !freshness.is_checking() && next_check() <= now) {
    freshness.begin_check(*origin, servers_[freshness.last_confirmed_by(*origin)].patience(), now);
    need_check_ = false;
  }
  if (const auto server = freshness.next_to_ask(now)) return server;
  for (std::size_t i = 0; i < servers_.size(); ++i) {
    if (next_probe(i) <= now) return i;
  }
  return std::nullopt;
}

std::optional<Session::Datagram> Exchange::ask_for_ids(TimePoint now) noexcept {
  if (retry_at_) {
    if (now < *retry_at_) return std::nullopt;
    on_unreachable(flights_[latest_].server, 0, now);
  }
  const auto [index, at] = next_server(now);
  if (!wants_ids() || at > now) return std::nullopt;

  ServerHealth& server = servers_[index];
  // Moving between cores would make an ordered client wait out a tick each time.
  if (!settings_.options.ordered || server.failures > 0)
    server.flow = (server.flow + 1) % settings_.options.flows;
  server.tried_at = now;
  // Each retry to a lone server that was only slow leaves a gap, which in a counter is seen.
  const bool wary = servers_.size() == 1 && !is<Layout>();
  retry_at_ = now + std::min(std::max<Nanos>(server.patience(), wary ? 200ms : 0ms),
                             settings_.options.deadline / 4);
  latest_ = (latest_ + 1) % flights_.size();
  flights_[latest_] = write_questions(index, now);
  write_takes(flights_[latest_], now);
  return seal(flights_[latest_]);
}

Flight Exchange::write_questions(std::size_t server, TimePoint now) noexcept {
  const Inquiry& inquiry = servers_[server].inquiry;
  const Questions questions = inquiry.questions(used().links_to_ask(inquiry));
  questions.write(outgoing_.data(), settings_.stream, next_tag_);
  servers_[server].probed_at = now;
  return {.first_tag = std::exchange(next_tag_, next_tag_ + questions.size()),
          .messages = questions.size(),
          .server = server,
          .questions = questions,
          .sent_at = now};
}

void Exchange::write_takes(Flight& flight, TimePoint now) noexcept {
  if (prefetch) cache.retarget(now);

  // Until the stream's kind is known, no more is asked for than a counter could spare.
  std::uint64_t left =
      std::max<std::uint64_t>({need_, prefetch && description ? cache.shortfall() : 0, 1});
  const std::uint32_t limit = is<CodeShape>() ? 1 : servers_[flight.server].max_batch;
  flight.count = std::max(static_cast<std::uint32_t>(std::min<std::uint64_t>(left, limit)),
                          need_whole_ ? need_ : 0);
  const bool after = settings_.options.ordered && is<Layout>();
  while (left > 0 && flight.messages < max_messages) {
    const auto count = static_cast<std::uint32_t>(std::min<std::uint64_t>(left, flight.count));
    write_request(&outgoing_[flight.messages++ * message_size],
                  {Operation::take, count, next_tag_++, after ? highest_ : settings_.options.tenant,
                   settings_.stream});
    left -= count;
  }
}

Session::Datagram Exchange::seal(const Flight& flight) noexcept {
  const Bytes datagram(outgoing_.data(),
                       flight.messages * message_size + (settings_.key ? trailer_size : 0));
  if (settings_.key) sign(datagram, *settings_.key);
  return {flight.server, servers_[flight.server].flow, datagram};
}

void Exchange::on_unreachable(std::size_t server, int error, TimePoint now) noexcept {
  servers_[server].status.reset();
  servers_[server].error = error;
  servers_[server].fail(now, random_);
  if (flights_[latest_].server == server) retry_at_.reset();
}

Flight* Exchange::find_awaited(std::size_t server, std::uint64_t first_tag,
                               std::size_t messages) noexcept {
  if (server >= servers_.size()) return nullptr;
  for (const auto flights :
       {std::span<Flight>(flights_), std::span<Flight>(servers_[server].probes)}) {
    for (Flight& each : flights) {
      if (each.first_tag == first_tag && each.server == server && each.messages == messages)
        return &each;
    }
  }
  return nullptr;
}

void Exchange::on_datagram(std::size_t server, ConstBytes bytes, TimePoint now) noexcept {
  if (settings_.key) {
    if (bytes.size() < trailer_size || !is_signed(bytes, *settings_.key)) return;
    bytes = bytes.first(bytes.size() - trailer_size);
  }
  if (!is_datagram_size(bytes.size())) return;
  const auto first_tag = load<std::uint64_t>(&bytes[8]);
  Flight* awaited = find_awaited(server, first_tag, bytes.size() / message_size);
  if (awaited == nullptr) return;
  std::array<Grant, max_messages> grants;
  for (std::size_t i = 0; i < awaited->messages; ++i) {
    const auto reply = read_reply(&bytes[i * message_size]);
    if (!reply || reply->tag != first_tag + i) return;
    grants[i] = reply->grant;
  }

  const Flight flight = std::exchange(*awaited, {});
  // If a retry fell due and was never made, the reply has lain unread: its delay means nothing.
  const bool awaited_now = awaited == &flights_[latest_] && retry_at_;
  if (flight.count > 0 && (!awaited_now || now <= *retry_at_))
    servers_[server].measure(std::min(now - flight.sent_at, 4 * servers_[server].patience()));
  if (awaited_now) retry_at_.reset();
  on_reply(flight, std::span(grants).first(flight.messages), now);
  cache.age(now);
}

void Exchange::on_reply(const Flight& flight, std::span<const Grant> grants,
                        TimePoint now) noexcept {
  ServerState& server = servers_[flight.server];
  const auto takes = grants.subspan(flight.questions.size());
  // A counter can refuse a large request and grant a smaller one behind it.
  const bool granted = std::ranges::count(takes, Status::ok, &Grant::status) > 0;
  const Status told = server.inquiry.read(flight.questions, grants.first(flight.questions.size()));
  if (told != Status::ok) {
    if (told == Status::bad_request)
      misuse = "the stream is of a kind that this client does not know";
    if (told == Status::unknown_stream) {
      server.has_more_to_say = false;
      used().take_back(flight.server);
    }
    if (!takes.empty()) on_refusal(flight, granted ? Grant::refusal(told) : takes.front(), now);
    return;
  }
  const Origin origin = origin_in(grants.front(), flight.server);
  if (freshness.on_report(origin, flight.server, flight.sent_at)) cache.drop_obsolete();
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
  server.status = Status::ok;
  server.failures = 0;
  server.avoid_until = {};
  if (identity != nullptr && std::holds_alternative<Belongs>(verdict))
    hold(flight, *identity, origin, takes);
}

Verdict Exchange::judge(const Flight& flight) noexcept {
  ServerState& server = servers_[flight.server];
  const Verdict verdict = used().judge(server.inquiry, flight.questions.links);
  match(
      verdict,
      [&](Belongs) {
        used().take_back(flight.server);
        used().extend(*server.inquiry.identity());
        // The rest of its extent is fetched now, since it may be dead when that is needed.
        server.has_more_to_say = !server.inquiry.is_complete();
      },
      [&](Undecided) { server.has_more_to_say = true; },
      [&](const Mismatch& mismatch) {
        used().set_aside(flight.server, mismatch);
        server.has_more_to_say = false;
        server.status.reset();
      });
  if (server.has_more_to_say) server.probed_at = {};
  return verdict;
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
  if (!prefetch && !is<CodeShape>()) {
    flights_ = {};
    retry_at_.reset();
  }
}

void Exchange::give_up() noexcept {
  need_ = 0;
  need_check_ = false;
  if (prefetch) return;
  flights_ = {};
  if (retry_at_) retry_at_ = TimePoint::min();
}

void Exchange::learn(const Description& described) noexcept {
  if (description) return;
  description = described;
  misuse = nullptr;
  match(
      described, [](const Layout&) {},
      [&](const CounterShape&) { cache.set_timeless(most_values_held); },
      [&](const CodeShape&) { cache.set_timeless(IdCache::max_runs / 2); });
}

void Exchange::on_refusal(const Flight& flight, const Grant& grant, TimePoint now) noexcept {
  ServerHealth& server = servers_[flight.server];
  server.status = grant.status;
  if (grant.status == Status::busy) {
    server.failures = 0;
    server.avoid_until =
        now + std::chrono::microseconds(std::min<std::uint64_t>(grant.value, 1'000'000));
    return;
  }
  if (grant.status == Status::too_many && grant.value > 0 && grant.value < flight.count) {
    server.max_batch = static_cast<std::uint32_t>(grant.value);
    if (need_whole_ && need_ > server.max_batch) refuse(Cause::too_many);
    return;
  }
  // A counter's last values can still be had, a few at a time.
  if (grant.status == Status::exhausted && flight.count > (need_whole_ ? std::max(need_, 1U) : 1)) {
    prefetch = false;
    if (!need_whole_) server.max_batch = flight.count / 2;
    return;
  }
  server.fail(now, random_);
  if (grant.status == Status::draining)
    server.avoid_until = now + random_.between(drained_pause, 2 * drained_pause);
  // One server may lack a stream that the others have, as while it is being rolled out.
  const auto is_final = [](const ServerHealth& each) {
    return each.status && cause_of(*each.status) != Cause::none;
  };
  if (std::ranges::all_of(servers_, is_final)) refuse(cause_of(grant.status));
}

}  // namespace snowgun
