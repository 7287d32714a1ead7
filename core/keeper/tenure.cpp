#include "core/keeper/tenure.h"

#include <algorithm>
#include <utility>

#include "core/base/check.h"
#include "core/base/match.h"

namespace snowgun {

TenureMachine::TenureMachine(const StateTracker& host, KeeperStats& stats)
    : host_(host), stats_(stats) {
  // We hold the state directory, so the process that had this tenure is gone.
  if (const std::string& token = host_.host_state().token; !token.empty())
    state_ = Closing{{token}};
}

Lease* TenureMachine::lease() noexcept {
  if (auto* opening = std::get_if<Opening>(&state_)) return &opening->lease;
  auto* serving = std::get_if<Serving>(&state_);
  return serving != nullptr ? &serving->lease : nullptr;
}

void TenureMachine::on_lease_granted(Lease lease) {
  if (is<Unleased>()) state_ = Opening{std::move(lease)};
}

void TenureMachine::on_lease_lost(BootTime now) {
  if (const Lease* held = lease()) state_ = Closing{lose(*held, now)};
}

void TenureMachine::on_reading(const Ledger& ledger, BootTime now) {
  state_ = match(
      state_, [](Unleased same) -> State { return same; },
      [&](const Opening& opening) -> State {
        if (ledger.tenure(opening.lease.token) == nullptr) return opening;
        return follow(opening.lease, ledger, now);
      },
      [&](const Serving& serving) {
        const bool recovered = ledger.meta().generation != host_.host_state().generation;
        return recovered ? close(EndedTenure{serving.lease.token}, ledger)
                         : follow(serving.lease, ledger, now);
      },
      [&](const Closing& closing) { return close(closing.tenure, ledger); },
      [&](const RolledBack& was) { return close(was.unclosed, ledger); },
      [&](const Refusing& was) { return close(was.unclosed, ledger); },
      [&](const Stopping& stopping) -> State {
        if (is_open(ledger, stopping.tenure.token)) return stopping;
        return Stopped{};
      },
      [](Stopped same) -> State { return same; });
}

void TenureMachine::on_rollback(std::string noticed_by) {
  state_ = is<Stopping>() ? State(Stopped{}) : RolledBack{std::move(noticed_by), left_open()};
}

void TenureMachine::on_refusal(std::string reason, UnixTime ceiling) {
  state_ = is<Stopping>() ? State(Stopped{}) : Refusing{std::move(reason), left_open(ceiling)};
}

void TenureMachine::on_clock_set_back() {
  if (const Lease* held = lease()) state_ = Closing{{held->token}};
}

void TenureMachine::on_release(UnixTime ceiling, BootTime now) {
  state_ = Stopping{*left_open(ceiling), as<Stopping>()->gives_back, now};
}

void TenureMachine::on_move() {
  SNOWGUN_CHECK(lease() == nullptr);
  state_ = Unleased{};
}

void TenureMachine::stop(bool gives_back) {
  if (is<Stopping>()) return;
  const std::optional<EndedTenure> tenure = left_open();
  state_ = tenure && !is<Refusing>() ? State(Stopping{*tenure, gives_back}) : Stopped{};
}

TenureMachine::State TenureMachine::follow(const Lease& lease, const Ledger& ledger, BootTime now) {
  if (ledger.is_running(lease.token)) return Serving{lease};
  return close(lose(lease, now), ledger);
}

EndedTenure TenureMachine::lose(const Lease& lease, BootTime now) {
  if (is<Serving>()) {
    ++stats_.leases_lost;
    stats_.lost_at = now;
  }
  return {lease.token};
}

std::optional<EndedTenure> TenureMachine::left_open(UnixTime ceiling) const {
  using Left = std::optional<EndedTenure>;
  Left left = match(
      state_, [](Unleased) -> Left { return std::nullopt; },
      [](const Opening& opening) -> Left { return EndedTenure{opening.lease.token}; },
      [](const Serving& serving) -> Left { return EndedTenure{serving.lease.token}; },
      [](const Closing& closing) -> Left { return closing.tenure; },
      [](const RolledBack& rolled_back) { return rolled_back.unclosed; },
      [](const Refusing& refusing) { return refusing.unclosed; },
      [](const Stopping& stopping) -> Left { return stopping.tenure; },
      [](Stopped) -> Left { return std::nullopt; });
  if (left) left->ceiling = std::min(left->ceiling, ceiling);
  return left;
}

TenureMachine::State TenureMachine::close(const std::optional<EndedTenure>& tenure,
                                          const Ledger& ledger) {
  if (tenure && is_open(ledger, tenure->token)) return Closing{*tenure};
  return Unleased{};
}

}  // namespace snowgun
