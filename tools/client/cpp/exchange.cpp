#include "tools/client/cpp/exchange.h"

namespace snowgun {
namespace {

// While a caller waits, even a server that keeps failing is tried this often.
constexpr Nanos longest_pause_in_need = 50ms;
constexpr Nanos longest_pause = 1s;
// Long enough for `snowgun drain --wait` to see that its clients have gone.
constexpr Nanos drained_pause = 10s;
constexpr std::uint64_t most_values_held = 1 << 24;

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

}  // namespace

Exchange::Exchange(const ExchangeSettings& settings, std::span<ServerHealth> servers, Run& current,
                   std::uint64_t seed) noexcept
    : cache(current, settings.options.max_age),
      prefetch(settings.options.prefetch),
      settings_(settings),
      servers_(servers),
      random_(seed),
      next_tag_(random_.next()) {
  std::ranges::fill(servers_, ServerHealth{});
}

bool Exchange::provide(std::uint32_t count, bool whole) noexcept {
  if (whole && count > 1 && description && !is<CounterShape>()) {
    misuse = "only a counter gives whole blocks";
    refuse(Cause::bad_request);
    return false;
  }
  if (cache.advance(whole ? count : 1)) return true;
  need_ = count;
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
    const ServerHealth& server = servers_[i];
    if (server.avoid_until <= now) return {i, server.avoid_until};
    const TimePoint at = std::min(
        server.avoid_until, server.tried_at + (need_ > 0 ? longest_pause_in_need : longest_pause));
    if (at < best.second) best = {i, at};
  }
  return best;
}

TimePoint Exchange::next_deadline() const noexcept {
  const TimePoint asking = retry_at_     ? *retry_at_
                           : wants_ids() ? next_server(TimePoint::min()).second
                                         : TimePoint::max();
  return std::min(asking, cache.next_change());
}

std::optional<Session::Datagram> Exchange::next_datagram(TimePoint now) noexcept {
  cache.age(now);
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
  flights_[latest_] = {
      .first_tag = next_tag_, .server = index, .describes = !description, .sent_at = now};
  return Session::Datagram{index, server.flow, write_requests(flights_[latest_], now)};
}

ConstBytes Exchange::write_requests(Flight& flight, TimePoint now) noexcept {
  const auto add = [&](Operation operation, std::uint32_t count, std::uint64_t argument) {
    write_request(&outgoing_[flight.messages++ * message_size],
                  {operation, count, next_tag_++, argument, settings_.stream});
  };
  if (flight.describes) add(Operation::describe, 0, 0);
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
    add(Operation::take, count, after ? highest_ : settings_.options.tenant);
    left -= count;
  }
  const Bytes datagram(outgoing_.data(),
                       flight.messages * message_size + (settings_.key ? trailer_size : 0));
  if (settings_.key) sign(datagram, *settings_.key);
  return datagram;
}

void Exchange::on_unreachable(std::size_t server, int error, TimePoint now) noexcept {
  servers_[server].status.reset();
  servers_[server].error = error;
  servers_[server].fail(now, random_);
  if (flights_[latest_].server == server) retry_at_.reset();
}

void Exchange::on_datagram(std::size_t server, ConstBytes bytes, TimePoint now) noexcept {
  if (settings_.key) {
    if (bytes.size() < trailer_size || !is_signed(bytes, *settings_.key)) return;
    bytes = bytes.first(bytes.size() - trailer_size);
  }
  if (!is_datagram_size(bytes.size())) return;
  const auto first_tag = load<std::uint64_t>(&bytes[8]);
  auto* awaited = std::ranges::find_if(flights_, [&](const Flight& each) {
    return each.first_tag == first_tag && each.server == server &&
           each.messages == bytes.size() / message_size;
  });
  if (awaited == flights_.end()) return;
  std::array<Grant, max_messages> grants;
  for (std::size_t i = 0; i < awaited->messages; ++i) {
    const auto reply = read_reply(&bytes[i * message_size]);
    if (!reply || reply->tag != first_tag + i) return;
    grants[i] = reply->grant;
  }

  const Flight flight = std::exchange(*awaited, {});
  // If a retry fell due and was never made, the reply has lain unread: its delay means nothing.
  const bool awaited_now = awaited == &flights_[latest_] && retry_at_;
  if (!awaited_now || now <= *retry_at_)
    servers_[server].measure(std::min(now - flight.sent_at, 4 * servers_[server].patience()));
  if (awaited_now) retry_at_.reset();
  if (flight.describes && grants[0].status == Status::ok && !learn(grants[0])) {
    return on_refusal(flight, Grant::refusal(Status::bad_request), now);
  }
  const auto takes = std::span(grants).first(flight.messages).subspan(flight.describes ? 1 : 0);
  // A counter can refuse a large request and grant a smaller one behind it.
  if (!description || std::ranges::count(takes, Status::ok, &Grant::status) == 0)
    return on_refusal(flight, takes.front(), now);

  ServerHealth& health = servers_[server];
  health.status = Status::ok;
  health.failures = 0;
  health.avoid_until = {};
  if (std::ranges::count_if(takes, [&](const Grant& grant) { return accept(flight, grant); }) == 0)
    return;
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
  if (prefetch) return;
  flights_ = {};
  if (retry_at_) retry_at_ = TimePoint::min();
}

bool Exchange::learn(const Grant& answer) noexcept {
  if (description) return true;
  const auto described = read_description(answer);
  misuse = described ? misuse_of(settings_.options, *described)
                     : "the stream is of a kind that this client does not know";
  if (misuse != nullptr) return false;
  description = described;
  match(
      *description, [](const Layout&) {},
      [&](const CounterShape&) { cache.set_timeless(most_values_held); },
      [&](const CodeShape&) { cache.set_timeless(IdCache::max_runs / 2); });
  return true;
}

bool Exchange::accept(const Flight& flight, const Grant& grant) noexcept {
  if (grant.status != Status::ok || grant.count == 0 || grant.count > flight.count ||
      grant.step == 0)
    return false;
  // The answer to a hedge can be overtaken by a later one.
  if (settings_.options.ordered && grant.value <= highest_) return false;
  highest_ = grant.last();
  cache.add({grant.value, grant.count, grant.step}, flight.sent_at);
  return true;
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
