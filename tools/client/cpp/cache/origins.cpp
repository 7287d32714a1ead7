#include "tools/client/cpp/cache/origins.h"

namespace snowgun {
namespace {

constexpr int steps_in_a_check = 3;

}  // namespace

Origins::Origins(const Link& link) noexcept : link_(link) {
  for (OriginId place = 0; place < all_.size(); ++place) all_[place].id = place;
}

Origins::Origin* Origins::find(ClusterId cluster) noexcept {
  const auto found =
      std::ranges::find(all_, cluster, [](const Origin& each) { return each.state.cluster; });
  return found != all_.end() ? &*found : nullptr;
}

void Origins::publish(Origin& origin) const noexcept {
  const State& state = origin.state;
  origin.trusted_until.store(
      std::min(state.confirmed_at + link_.settings.max_age,
               std::max(state.confirmed_at, state.unanswered_at) + longest_unchecked),
      std::memory_order_release);
}

void Origins::replace(Origin& origin, const State& successor) noexcept {
  has_news_ = has_news_ || origin.state.cluster != ClusterId::none;
  origin.id += static_cast<OriginId>(all_.size());
  origin.state = successor;
  publish(origin);
}

void Origins::confirm(const Flight& flight, const Grant& head, TimePoint now) noexcept {
  cut_off_ = false;
  heard_at_ = std::max(heard_at_, flight.sent_at);
  Origin* origin = find(ClusterId{head.value});
  // Revisions have no order, so only the times of the requests say which answer is out of date.
  if (origin == nullptr || flight.sent_at < origin->state.confirmed_at) return;
  State& state = origin->state;
  if (state.revision != head.count)
    return replace(*origin, {state.cluster, head.count, flight.server, flight.sent_at});
  has_news_ = has_news_ || now >= origin->trusted_until.load();
  state.server = flight.server;
  state.confirmed_at = flight.sent_at;
  if (flight.sent_at >= state.check_began_at) state.check_began_at = never;
  publish(*origin);
}

std::optional<OriginId> Origins::use(const Flight& flight, const Grant& head) noexcept {
  Origin* origin = find(ClusterId{head.value});
  if (origin == nullptr) {
    origin = &*std::ranges::min_element(all_, {},
                                        [](const Origin& each) { return each.state.confirmed_at; });
    replace(*origin, {ClusterId{head.value}, head.count, flight.server, flight.sent_at});
  }
  return origin->state.revision == head.count ? std::optional(origin->id.load()) : std::nullopt;
}

void Origins::drop_all() noexcept {
  for (Origin& origin : all_) replace(origin, {});
}

void Origins::forget(const Server& server) noexcept {
  for (Origin& origin : all_) {
    origin.state.check_began_at = never;
    if (origin.state.server == &server) origin.state.server = nullptr;
  }
}

TimePoint Origins::check_due(OriginId id, TimePoint expiry) const noexcept {
  const State& state = at(id).state;
  const TimePoint checked_at = std::max(state.confirmed_at, state.unanswered_at);
  // Snowflake ids are usually too old before they need a check.
  if (is_obsolete(id) || checked_at + longest_unchecked >= expiry) return never;
  if (state.check_began_at != never) return state.next_step_at;
  // Early enough that another server can answer for a dead one before the trust ends.
  return checked_at + std::min(link_.settings.max_age, longest_unchecked) / 2;
}

void Origins::conclude(Origin& origin) noexcept {
  State& state = origin.state;
  if (heard_at_ >= std::exchange(state.check_began_at, never)) return replace(origin, {});
  state.unanswered_at = state.step_began_at;
  cut_off_ = has_news_ = true;
  publish(origin);
}

Server* Origins::check(OriginId id, bool call_waits, TimePoint now) noexcept {
  Origin& origin = all_[id % all_.size()];
  State& state = origin.state;
  // If nobody has driven a check for a while, the silence that it met says nothing of the present.
  if (state.check_began_at == never || now >= state.next_step_at + longest_unchecked) {
    state.check_began_at = state.next_step_at = now;
    state.steps_done = 0;
    state.next_server = 0;
  }
  if (state.steps_done == steps_in_a_check) {
    conclude(origin);
    return nullptr;
  }
  const auto servers = link_.servers();
  const Server& last = state.server != nullptr ? *state.server : *servers.front();
  const Nanos patience = last.patience(link_.settings.deadline);
  // Three of these fit in the half second between the start of a check and the end of the trust.
  const Nanos pause =
      std::clamp<Nanos>(patience / 2, std::min<Nanos>(link_.settings.deadline / 8, 100ms), 150ms);
  const bool first = state.steps_done == 0;
  Server& server = *servers[first ? last.place : state.next_server++ % servers.size()];
  if (first || state.next_server >= servers.size()) {
    ++state.steps_done;
    state.next_server = 0;
    state.step_began_at = now;
    state.next_step_at = now + (first ? std::min(patience, pause) : pause);
  }
  // Silence lengthens the trust up to max_age, so until then it must be recent.
  const bool is_urgent = call_waits || now < state.confirmed_at + link_.settings.max_age;
  return server.free_at(is_urgent) <= now ? &server : nullptr;
}

}  // namespace snowgun
