// How a supply serves its calls, and what it asks for.
#include "tools/client/cpp/supply/supply.h"

namespace snowgun {
namespace {

constexpr std::uint64_t most_awaited = 16;
// Enough to bring any count down to 1.
constexpr int most_silences = 32;

}  // namespace

Supply::Supply(Link& link, Record& of_stream, std::uint64_t of_tenant) noexcept
    : record(of_stream),
      tenant(of_tenant),
      cache(record.origins, link.settings),
      // The gateway has so many tenants that what it fetched ahead would often become a gap.
      asks_ahead(link.settings.prefetch &&
                 (tenant == 0 || link.settings.takers != Takers::gateway)),
      link_(link),
      answers_(link, record),
      first_flight_(link.last_flight() + 1) {}

void Supply::set_min_held(std::uint32_t count) {
  if (count > most_min_held) throw ConfigError("min_held must be 0 to {}", most_min_held);
  if (count > 0 && !settings().prefetch) throw ConfigError("min_held needs prefetch");
  min_held_ = count;
  asks_ahead = asks_ahead || count > 0;
  if (!settings().may_allocate()) reserve();
}

void Supply::reserve() {
  record.reserve();
  answers_.reserve();
  cache.reserve(min_held_ + Cache::most_runs + 2 * most_awaited * max_messages);
}

void Supply::begin(Call& call, TimePoint now) noexcept {
  usage_.used_at = now;
  if (call.need.kind == Demand::block) cache.target.expect_block(call.need.count, cache.used());
  calls_.add(call);
  serve(now);
}

void Supply::withdraw(const Call& call, TimePoint now) noexcept {
  calls_.withdraw(call);
  if (!settings().prefetch && calls_.empty()) first_flight_ = link_.last_flight() + 1;
  serve(now);
}

void Supply::fail_all(Cause cause, const char* misuse) noexcept {
  calls_.end_in_turn([&](Call&) { return std::optional(Calls::Outcome{cause, misuse}); });
}

const char* Supply::misuse_of(const Description& kind, const Demand& need) const noexcept {
  const bool is_counter = std::holds_alternative<CounterShape>(kind);
  if (tenant != 0 && !is_counter) return "only a counter has tenants";
  if (need.kind == Demand::block && need.count > 1 && !is_counter)
    return "only a counter gives whole blocks";
  return settings().ordered || need.after ? why_unordered(kind) : nullptr;
}

const char* Supply::misuse_of(const Demand& need) const noexcept {
  if (need.kind == Demand::all && !need.takes && !settings().prefetch)
    return "warm_up needs prefetch";
  const auto clusters = record.used().clusters();
  return clusters.empty() ? nullptr : misuse_of(clusters.front().traits.description, need);
}

bool Supply::give(Call& call, TimePoint now) noexcept {
  Demand& need = call.need;
  if (need.kind == Demand::answer) return false;
  for (auto found = cache.find(need, now); found;
       found = cache.find({Demand::some, need.count, need.after}, now)) {
    if (!need.takes) return true;
    cache.take_found(*found);
    call.on_ids(found->run);
    if (need.kind != Demand::all || (need.count -= found->run.count) == 0) return true;
  }
  return false;
}

void Supply::serve(TimePoint now) noexcept {
  cache.age(now);
  if (!calls_.empty()) {
    cache.set_shut(true);
    const bool any = calls_.end_in_turn([&](Call& call) -> std::optional<Calls::Outcome> {
      const char* misuse = misuse_of(call.need);
      if (misuse != nullptr || (misuse = call.objection(record.used())) != nullptr)
        return {{Cause::bad_request, misuse}};
      if (give(call, now)) return Calls::Outcome{};
      return now >= call.limit ? std::optional(Calls::Outcome{Cause::unavailable}) : std::nullopt;
    });
    cache.set_shut(false);
    // Without prefetching, a second answer to the same need would be held, and grow old.
    if (any && !settings().prefetch) await_none();
  }
  cache.target.set_waiting(calls_.first(false) != nullptr, now);
}

bool Supply::is_in_use(TimePoint now) const noexcept {
  return has_calls() || always_in_use || min_held_ > 0 || usage_.is_recent(now);
}

// Snowflake ids near the end of their life do not count, so that their successors arrive in time.
std::pair<std::uint64_t, TimePoint> Supply::stale(TimePoint now) const noexcept {
  return cache.stale(std::max(settings().max_age / 4, 2 * link_.round_trip()), now);
}

// Nothing until a quarter of the base is missing, unless a call waits.
std::uint64_t Supply::shortfall(TimePoint now) const noexcept {
  if (!asks_ahead) return 0;
  if (!cache.has_had_ids()) return awaited() == 0 ? std::max(min_held_, 1U) : 0;
  if (cache.runs() >= min_held_ + Cache::most_runs) return 0;
  const std::uint64_t has = cache.added() - stale(now).first + coming();
  const std::uint64_t target = min_held_ + base();
  if (has + (calls_.empty() ? base() / 4 : 0) >= target) return 0;
  return cache.target.in_whole_blocks(target - has, cache.used());
}

std::uint64_t Supply::lack_of(const Call* call, TimePoint now) const noexcept {
  if (call == nullptr) return 0;
  const Demand& need = call->need;
  const bool is_code = record.shape.as<CodeShape>() != nullptr;
  // Ids that only await their check need no others to be taken. If no server answers it, the call
  // asks for one more: a refusal then says why, and a grant confirms them all.
  if (need.kind != Demand::answer && cache.is_held_back(now))
    return record.origins.is_cut_off() && awaited() == 0 ? 1 : 0;
  if (need.after || need.kind == Demand::answer)
    return asked_aside_ > settled_.datagrams ? 0 : need.count;
  if (need.kind != Demand::all || (!settings().prefetch && awaited() > 0)) {
    if (awaited() > 0) return 0;
    return is_code ? std::min<std::uint64_t>(need.count, max_messages) : need.count;
  }
  // Its ids may turn out not to suit the call, and a counter's would then be wasted.
  if (!record.shape.is_known()) return awaited() == 0 ? 1 : 0;
  return need.count - std::min<std::uint64_t>(need.count, cache.held() + coming());
}

Supply::Request Supply::next_request(TimePoint now) const noexcept {
  Request best;
  // One datagram is enough to learn whether a server grants ids.
  const bool is_refused = awaited() > 0 && answers_.has_refused(*awaited_from_);
  const bool is_in_doubt = is_refused || silences_ > 0 || !record.shape.is_known();
  if (awaited() >= (is_in_doubt ? 1 : most_awaited)) return best;
  for (const bool aside : {true, false}) {
    const Call* call = calls_.first(aside);
    if (lack_of(call, now) == 0 && (aside || shortfall(now) == 0)) continue;
    const auto [server, at] = answers_.next_server(aside, call != nullptr, now);
    if (std::max(at, now) < std::max(best.at, now) && (awaited() == 0 || server == awaited_from_))
      best = {server, at, call};
  }
  return best;
}

std::pair<OriginId, TimePoint> Supply::next_check() const noexcept {
  std::pair<OriginId, TimePoint> next{0, never};
  const auto front = cache.front();
  if (!front || (!settings().prefetch && !has_calls())) return next;
  for (const Held& held : {*front, cache.newest()}) {
    const TimePoint at = record.origins.check_due(held.origin, held.expiry);
    if (at < next.second) next = {held.origin, at};
  }
  return next;
}

TimePoint Supply::due(TimePoint now) const noexcept {
  if (!is_in_use(now)) return never;
  TimePoint due = std::min({late_at_, next_request(now).at, stale(now).second, next_check().second,
                            record.next_probe(has_calls()).second});
  if (const auto front = cache.front()) {
    const TimePoint until = cache.usable_until(front->origin, front->expiry);
    due = std::min(due, now < until ? until : front->expiry);
  }
  for (const Call* call : {calls_.first(false), calls_.first(true)})
    due = std::min(due, call != nullptr ? call->limit : never);
  return settings().takers == Takers::background ? std::min(due, usage_.look_at()) : due;
}

void Supply::set_bell(TimePoint due) noexcept {
  if (settings().takers == Takers::background) return cache.ring_at(cache.added(), never);
  // A core keeps no ids of past ticks, so even a large cache is topped up within each one.
  const std::uint64_t step = std::min<std::uint64_t>(base() / 32 + 1, 16384);
  cache.ring_at(std::min(cache.passed() + step, cache.added()), due);
}

std::optional<Session::Datagram> Supply::next_datagram(TimePoint now) noexcept {
  serve(now);
  if (now >= usage_.look_at() || cache.held() == 0)
    usage_.look(cache.used(), base(), settings(), now);
  if (!is_in_use(now)) return std::nullopt;
  if (now >= late_at_) {
    link_.on_silence(*awaited_from_, 0, now);
    on_unreachable(*awaited_from_);
  }
  // So that no caller comes to ids that are about to expire.
  if (const std::uint64_t old = stale(now).first;
      cache.added() - old >= min_held_ + base() - base() / 4)
    cache.drop_before(old);

  if (const Request request = next_request(now); request.at <= now) return ask(request, now);
  for (auto check = next_check(); check.second <= now; check = next_check()) {
    if (Server* server = record.origins.check(check.first, has_calls(), now))
      return probe(*server, now);
    serve(now);
  }
  if (const auto [server, at] = record.next_probe(has_calls()); at <= now)
    return probe(*server, now);
  return std::nullopt;
}

Session::Datagram Supply::probe(Server& server, TimePoint now) noexcept {
  Flight flight = record.flight_to(server, false, now);
  flight.tenant = tenant;
  return link_.send(flight, flow_);
}

Session::Datagram Supply::ask(const Request& request, TimePoint now) noexcept {
  Server& server = *request.server;
  const Call* call = request.call;
  const bool takes = call == nullptr || call->need.kind != Demand::answer;
  const bool is_snowflake = record.shape.as<Layout>() != nullptr;
  Answers::Last& last = answers_.of(server);
  last.tried_at = now;
  if (asks_ahead && cache.has_had_ids())
    cache.target.sample(cache.used(), settings().cushion + link_.round_trip(), now);

  Flight flight = record.flight_to(server, takes, now);
  flight.tenant = tenant;
  flight.aside = call != nullptr && call->need.stands_aside();
  const Id after = flight.aside && is_snowflake ? call->need.after.value_or(0) : 0;
  flight.argument = std::max({tenant, highest_, after});
  if (takes) size_takes(flight, call, last.max_batch);

  if (awaited() == 0) {
    // Moving between cores would make an ordered client wait out a tick each time.
    if (!settings().ordered || silences_ > 0 || last.backoff[0].failures > 0)
      flow_ = (flow_ + 1) % settings().flows;
    // Each retry to a lone server that was only slow leaves a gap, which in a counter is seen.
    const bool wary = link_.servers().size() == 1 && !is_snowflake;
    late_at_ = now + std::max(server.patience(settings().deadline),
                              wary ? std::min<Nanos>(settings().deadline / 4, 200ms) : 0ns);
    awaited_from_ = &server;
  }
  flight.so_far = asked_ = {asked_.datagrams + 1, asked_.ids + flight.ids};
  if (flight.aside) asked_aside_ = asked_.datagrams;
  return link_.send(flight, flow_);
}

void Supply::size_takes(Flight& flight, const Call* call, std::uint64_t max_batch) const noexcept {
  const std::uint64_t lack = lack_of(call, flight.sent_at);
  const bool is_block =
      call != nullptr && call->need.kind == Demand::block && lack == call->need.count;
  // The ids that are held will be dropped for the one that the call wants.
  const std::uint64_t ahead =
      is_for_higher_id(flight) && asks_ahead ? min_held_ + base() : shortfall(flight.sent_at);
  std::uint64_t ids = std::max(lack, ahead);
  // A server that was only slow grants every attempt. Each asks for half as much as the one before,
  // so that all the retries together take less than half of what the first attempt did.
  if (silences_ > 0 && record.shape.as<Layout>() == nullptr)
    ids = std::min(ids, std::max(lack, base())) >> (silences_ + 1);
  const auto in_blocks = [&](std::uint64_t count) {
    return cache.target.in_whole_blocks(count, cache.used());
  };
  const std::uint64_t least = is_block ? lack : 1;
  ids = std::max(in_blocks(ids), least);
  // Two takes may be granted apart, so no block is split between them.
  const std::uint64_t most = record.shape.as<CodeShape>() != nullptr ? 1
                             : in_blocks(max_batch) > 0              ? in_blocks(max_batch)
                                                                     : max_batch;
  flight.each = static_cast<std::uint32_t>(std::max(std::min(ids, most), least));
  flight.ids = std::min(ids, std::uint64_t{flight.each} * (max_messages - flight.questions.size()));
}

bool Supply::on_unreachable(const Server& server) noexcept {
  if (awaited() == 0 || awaited_from_ != &server) return false;
  answers_.of(server).status.reset();
  silences_ = std::min(silences_ + 1, most_silences);
  settled_ = asked_;
  late_at_ = never;
  return true;
}

void Supply::forget(const Server& server) noexcept {
  on_unreachable(server);
  answers_.forget(server);
}

void Supply::await_none() noexcept {
  first_flight_ = link_.last_flight() + 1;
  settled_ = asked_;
  late_at_ = never;
}

void Supply::start_afresh() noexcept {
  calls_.forget_all();
  await_none();
  cache.start_afresh();
  usage_ = {};
}

}  // namespace snowgun
