// What an Exchange asks of which server, and when.
#include "tools/client/cpp/session/exchange.h"

#include <algorithm>
#include <utility>

namespace snowgun {
namespace {

// While a caller waits, even a server that keeps failing is tried this often.
constexpr Nanos longest_pause_in_need = 50ms;
constexpr Nanos longest_pause = 1s;
// Three of these fit in the half second between the start of a check and the end of the trust.
constexpr Nanos check_pause = 100ms;
// Enough to bring any count down to 1.
constexpr int most_halvings = 32;

}  // namespace

Exchange::Exchange(const SessionSettings& settings, std::span<ServerState> servers, Run& current,
                   std::uint64_t seed) noexcept
    : freshness(servers.size(), settings.options.max_age,
                std::min(check_pause, settings.options.deadline / 8)),
      cache(current, settings.options.max_age, freshness),
      asks_ahead(settings.asks_ahead),
      settings_(settings),
      stream_(crc32c(settings.options.stream)),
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
  if (whole) cache.expect_block(count);
  const bool was_empty = std::exchange(came_back_empty_, !cache.advance(whole ? count : 1));
  if (!came_back_empty_) return true;
  waits += was_empty ? 0 : 1;
  // Ids that are only waiting for their check need no others to be taken. If no server answers it,
  // the caller asks for one more: a refusal then says why, and a grant confirms them all.
  const bool held_back = cache.is_held_back();
  need_ = !held_back ? count : freshness.is_cut_off() ? 1 : 0;
  need_whole_ = whole && !held_back;
  return false;
}

bool Exchange::gather(std::uint32_t count) {
  // Snowflake ids would grow old meanwhile, and without prefetching nothing outlasts a call.
  if (!cache.is_timeless() || !settings_.options.prefetch) return true;
  if (cache.held() >= count) return true;
  if (!cache.has_room()) cache.grow();  // each code is a run
  need_ = count - static_cast<std::uint32_t>(cache.held());
  need_whole_ = false;
  return false;
}

void Exchange::refuse(Cause cause) noexcept {
  refusal = cause;
  refusals += need_ > 0 ? 1 : 0;
  need_ = 0;
}

// The first that is not being avoided; or else the one that can be tried soonest, and when.
std::pair<std::size_t, TimePoint> Exchange::next_server(TimePoint now) const noexcept {
  std::pair<std::size_t, TimePoint> best{0, TimePoint::max()};
  for (std::size_t i = 0; i < servers_.size(); ++i) {
    if (used().why_set_aside(i)) continue;
    const ServerHealth& server = servers_[i];
    const TimePoint avoid_until =
        server.tried_at == TimePoint{} ? watch().avoid_until(i) : server.avoid_until;
    if (avoid_until <= now) return {i, avoid_until};
    const TimePoint at = std::min(
        avoid_until, server.tried_at + (need_ > 0 ? longest_pause_in_need : longest_pause));
    if (at < best.second) best = {i, at};
  }
  return best;
}

TimePoint Exchange::next_check() const noexcept {
  if (freshness.is_checking()) return freshness.next_step();
  const auto origin = cache.origin_to_check();
  return origin ? freshness.check_due(*origin) : TimePoint::max();
}

// A server that is set aside gets no takes, which would waste its ids and hold up a caller.
TimePoint Exchange::next_probe(std::size_t server) const noexcept {
  if (!servers_[server].has_more_to_say && !used().why_set_aside(server))
    return watch().next_health_check(server);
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

// Flattened, since each small optional that a call returns costs more than the work in it.
[[gnu::flatten]] std::optional<Session::Datagram> Exchange::next_datagram(TimePoint now) noexcept {
  if (freshness.conclude(now)) cache.drop_obsolete();
  cache.age(now);
  if (const auto datagram = ask_for_ids(now)) return datagram;
  const auto index = server_to_probe(now);
  if (!index) return std::nullopt;
  auto& probes = servers_[*index].probes;
  std::copy_backward(probes.begin(), probes.end() - 1, probes.end());
  const Inquiry& inquiry = servers_[*index].inquiry;
  probes.front() = write_questions(*index, inquiry.questions(used().links_to_ask(inquiry)), now);
  return seal(probes.front());
}

std::optional<std::size_t> Exchange::server_to_probe(TimePoint now) noexcept {
  const auto origin = cache.origin_to_check();
  if (origin && !freshness.is_checking() && next_check() <= now) {
    freshness.begin_check(*origin, servers_[freshness.last_confirmed_by(*origin)].patience(), now);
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
    unanswered_ = std::min(unanswered_ + 1, most_halvings);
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
  const Inquiry& inquiry = servers_[index].inquiry;
  flights_[latest_] =
      write_questions(index, inquiry.questions_before_takes(used().links_to_ask(inquiry)), now);
  write_takes(flights_[latest_], now);
  return seal(flights_[latest_]);
}

Flight Exchange::write_questions(std::size_t server, const Questions& questions,
                                 TimePoint now) noexcept {
  questions.write(outgoing_.data(), stream_, next_tag_);
  servers_[server].probed_at = now;
  return {.first_tag = std::exchange(next_tag_, next_tag_ + questions.size()),
          .messages = questions.size(),
          .server = server,
          .questions = questions,
          .sent_at = now};
}

// Until the stream's kind is known, no more is asked for than a counter could spare.
std::uint64_t Exchange::count_to_ask(const ServerHealth& server) const noexcept {
  const std::uint64_t wanted =
      std::max<std::uint64_t>(need_, asks_ahead && description ? cache.shortfall() : 0);
  if (is<Layout>()) return std::max<std::uint64_t>(wanted, 1);
  // A server that was only slow grants every attempt. Each asks for half as much as the one before,
  // so that all the retries together take less than the first attempt did.
  const int silences = std::max(unanswered_, server.status ? 0 : server.failures);
  return std::max<std::uint64_t>(
      {cache.in_whole_blocks(wanted >> std::min(silences, most_halvings)), need_whole_ ? need_ : 0,
       1});
}

void Exchange::write_takes(Flight& flight, TimePoint now) noexcept {
  if (asks_ahead) cache.retarget(settings_.shared->cushion, now);

  const ServerHealth& server = servers_[flight.server];
  std::uint64_t left = count_to_ask(server);
  // Two takes may be granted apart, so no block is split between them.
  const std::uint64_t blocks = cache.in_whole_blocks(server.max_batch);
  const std::uint64_t limit = is<CodeShape>() ? 1 : blocks > 0 ? blocks : server.max_batch;
  flight.count =
      std::max(static_cast<std::uint32_t>(std::min(left, limit)), need_whole_ ? need_ : 0);
  const bool after = settings_.options.ordered && is<Layout>();
  while (left > 0 && flight.messages < max_messages) {
    const auto count = static_cast<std::uint32_t>(std::min<std::uint64_t>(left, flight.count));
    write_request(&outgoing_[flight.messages++ * message_size],
                  {Operation::take, count, next_tag_++, after ? highest_ : settings_.options.tenant,
                   stream_});
    left -= count;
  }
}

Session::Datagram Exchange::seal(Flight& flight) noexcept {
  flight.key = settings_.shared->key;
  const Bytes datagram(outgoing_.data(),
                       flight.messages * message_size + (flight.key ? trailer_size : 0));
  if (flight.key) sign(datagram, *flight.key);
  watch().on_request(flight.server, flight.sent_at);
  return {flight.server, servers_[flight.server].flow, datagram};
}

void Exchange::on_unreachable(std::size_t server, int error, TimePoint now) noexcept {
  servers_[server].status.reset();
  servers_[server].error = error;
  servers_[server].fail(now, random_);
  watch().on_silence(server, error, now);
  if (flights_[latest_].server == server) retry_at_.reset();
}

void Exchange::renumber(std::span<ServerState> servers, const Renumbering& renumbering) noexcept {
  servers_ = servers;
  if (!renumbering.place_of(flights_[latest_].server)) retry_at_.reset();
  const auto move = [&](Flight& flight) {
    const auto place = renumbering.place_of(flight.server);
    if (!place) flight = {};
    flight.server = place.value_or(0);
  };
  std::ranges::for_each(flights_, move);
  for (ServerState& server : servers_) std::ranges::for_each(server.probes, move);
  freshness.renumber(renumbering);
}

void Exchange::drop_ids() noexcept {
  cache.clear();
  await_none();
  retry_at_.reset();
}

void Exchange::give_up() noexcept {
  need_ = 0;
  if (settings_.options.prefetch) return;
  await_none();
  if (retry_at_) retry_at_ = TimePoint::min();
}

}  // namespace snowgun
