// What the lease keeper does next, in each state. Nothing here moves it to another one.
#include <algorithm>
#include <utility>

#include "core/base/match.h"
#include "core/keeper/lease_keeper.h"
#include "core/records/cluster_id.h"
#include "core/store/lost_positions.h"

namespace snowgun {

KeeperAction LeaseKeeper::next_action(const Moment& moment) {
  behind_floor_ = history_.floor() > latest_worth_waiting(moment.now);
  if (ranges_.has_unpublished()) return PublishPermits{};
  if (unsaved_) return SaveState{history_.begin_save()};
  if (moment.boot < retry_at_ || is<Stopped>()) return Wait{wake_at()};
  if (!wants_late_save(moment)) {
    sent_ = moment;
    purpose_ = Purpose::other;
    if (auto request = plan(moment)) return std::move(*request);
  }
  if (unsaved_since_) return SaveState{history_.begin_save()};
  return Wait{wake_at()};
}

// It waits for an idle moment. If none comes, it takes the turn that other work gets after a
// renewal.
bool LeaseKeeper::wants_late_save(const Moment& moment) {
  Lease* lease = held_lease();
  if (!unsaved_since_ || moment.boot - *unsaved_since_ < settings_.lease || lease == nullptr ||
      lease->phase != Lease::Phase::just_written) {
    return false;
  }
  lease->phase = Lease::Phase::resting;
  return true;
}

BootTime LeaseKeeper::wake_at() const noexcept {
  const auto* serving = std::get_if<Serving>(&state_);
  const bool idle =
      serving != nullptr && reading_ == Reading::acted_on && !serving->lease.needs_writing();
  if (!idle) return retry_at_;
  const BootTime due = serving->lease.confirmation_due_at();
  return std::max(retry_at_, std::min(due, turn_.next_look().value_or(due)));
}

std::optional<StoreRequest> LeaseKeeper::plan(const Moment& moment) {
  using Next = std::optional<StoreRequest>;
  if (reading_ == Reading::stale && unnamed_.is_whole()) {
    purpose_ = Purpose::survey;
    return on_ledger(unnamed_.plan_survey(ledger()));
  }
  if (reading_ == Reading::stale) return on_ledger({.reads = {Ledger::turn_key}});
  if (view_.is_behind() && (is<Unleased>() || held_lease() != nullptr))
    return on_ledger(view_.catch_up());
  return match(
      state_,
      [&](Unleased) -> Next {
        purpose_ = Purpose::grant;
        // A local store's leases end with the process, and a slow disk must not end them sooner.
        return StoreRequest{.kind = StoreRequest::Kind::grant_lease,
                            .ttl = has_local_store() ? longest_lease : settings_.lease};
      },
      [&](Opening& opening) -> Next {
        Lease& lease = opening.lease;
        return plan_renewal(lease, plan_entry(lease, moment), moment);
      },
      [&](Serving& serving) { return plan_serving(serving.lease, moment); },
      [&](const Closing& closing) -> Next { return on_ledger(plan_leaving(closing.tenure)); },
      [&](const RolledBack&) -> Next {
        return on_ledger(plan_rollback_mark(ledger(), settings_.name));
      },
      [&](const Refusing&) -> Next { return on_ledger(plan_refusing(moment)); },
      [&](const Stopping& stopping) -> Next { return plan_stopping(stopping, moment); },
      [](Stopped) -> Next { return std::nullopt; });
}

Transaction LeaseKeeper::plan_leaving(const EndedTenure& tenure) const {
  Transaction leaving = plan_closing(ledger(), tenure);
  leaving.join(Turn::plan_leaving(ledger(), tenure.token));
  return leaving;
}

StoreRequest LeaseKeeper::plan_stopping(const Stopping& stopping, const Moment& moment) {
  // The other hosts must still hear of a rollback, and no tenure is closed on its evidence.
  if (standing_in(ledger(), history_.host_state(), settings_.store) == Standing::rolled_back)
    return on_ledger(plan_rollback_mark(ledger(), settings_.name));
  // A move copies counters on the understanding that they only rise.
  if (moment.boot < stopping.gives_back_until && !view_.is_behind() &&
      !ledger().cluster().is_moving()) {
    if (Transaction returns = counters_.plan_returns(ledger()); !returns.writes.empty()) {
      returns.conditions.push_back(ledger().unchanged(Ledger::tenure_key(stopping.tenure.token)));
      return on_ledger(std::move(returns));
    }
  }
  Transaction closing = plan_leaving(stopping.tenure);
  closing.writes.push_back({Ledger::host_key(history_.id()), std::nullopt});
  return on_ledger(std::move(closing));
}

// A host that comes from a file store to a new shared one shows that a fleet is moving. Hosts that
// are added before it has been adopted would begin its streams again.
Transaction LeaseKeeper::plan_refusing(const Moment& moment) {
  const HostState& host_state = history_.host_state();
  if (host_state.store != file_store_name || has_local_store() ||
      !is_made(ledger(), settings_.store) ||
      standing_in(ledger(), host_state, settings_.store) != Standing::stranger) {
    return {};
  }
  return plan_awaiting(ledger(), random_cluster_id(random_), moment.now);
}

// What joins a tenure's first write.
Transaction LeaseKeeper::plan_entry(const Lease& lease, const Moment& moment) {
  Transaction entry = plan_opening(ledger(), lease.token, lease.id);
  entry.join(plan_cluster_id(ledger(), history_.host_state().cluster, random_cluster_id(random_),
                             moment.now));
  // An earlier process's first write may still be on its way, with other streams.
  entry.conditions.push_back(ledger().unchanged(Ledger::host_key(history_.id())));
  entry.writes.push_back(host_record());
  announced_ = streams_.keys_to_announce();
  return entry;
}

Write LeaseKeeper::host_record() const {
  return {Ledger::host_key(history_.id()),
          encode(HostRecord{settings_.name, streams_.keys_to_announce(), settings_.admin})};
}

std::optional<StoreRequest> LeaseKeeper::plan_serving(Lease& lease, const Moment& moment) {
  if (lease.phase == Lease::Phase::just_written) {
    lease.phase = Lease::Phase::resting;
    if (auto work = plan_work(lease, moment)) return work;
  }
  if (lease.needs_confirming(moment) || lease.needs_writing())
    return plan_renewal(lease, {}, moment);
  return plan_work(lease, moment);
}

// One of a renewal's two steps. `with` joins the write.
StoreRequest LeaseKeeper::plan_renewal(Lease& lease, Transaction with, const Moment& moment) {
  if (lease.needs_confirming(moment)) {
    purpose_ = Purpose::confirm;
    return {.kind = StoreRequest::Kind::keep_alive, .lease = lease.id};
  }
  purpose_ = Purpose::renew;
  lease.phase = Lease::Phase::unwritten;
  return commit(std::move(with), lease, moment, false);
}

std::optional<StoreRequest> LeaseKeeper::plan_work(const Lease& lease, const Moment& moment) {
  if (reading_ == Reading::acted_on) {
    auto look = turn_.is_due(moment.boot) ? plan_turn(lease, moment) : std::nullopt;
    return look ? look : plan_blocks(lease, moment);
  }
  // First, so that no stream is served before the store says so.
  if (announced_ != streams_.keys_to_announce()) {
    purpose_ = Purpose::announce;
    return commit({.writes = {host_record()}}, lease, moment, false);
  }
  if (Transaction names = streams_.plan_bindings(ledger(), history_.host_state());
      !names.writes.empty())
    return commit(std::move(names), lease, moment, false);
  if (auto raising = plan_lost_positions(lease, moment)) return raising;
  if (Transaction tidying = plan_tidying(ledger(), view_.settled()); !tidying.writes.empty()) {
    return on_ledger(std::move(tidying));
  }
  if (auto claims = plan_claims(lease, moment)) return claims;
  if (commits_owed_ > 0) return commit({}, lease, moment, false);
  if (unnamed_.wants_survey(moment.boot)) {
    purpose_ = Purpose::survey;
    return on_ledger(unnamed_.plan_survey(ledger()));
  }
  reading_ = Reading::acted_on;
  return plan_blocks(lease, moment);
}

// After a recovery whose margin fell short of what this host had reserved.
std::optional<StoreRequest> LeaseKeeper::plan_lost_positions(const Lease& lease,
                                                             const Moment& moment) {
  const auto lost = next_positions_lost(ledger(), history_.host_state());
  if (!lost) return std::nullopt;
  const CounterSpec counter = counter_of(lost->record);
  const std::uint64_t last = stats_.raised_past[lost->key] = counter.value_at(lost->end - 1);
  if (!counters_rest() && !has_local_store())
    stats_.overlaps[lost->key] = {counter.value_at(lost->first), last};
  Transaction raising = plan_raising(ledger(), *lost);
  log_changes(raising, ledger());
  return commit(std::move(raising), lease, moment, false);
}

std::optional<StoreRequest> LeaseKeeper::plan_turn(const Lease& lease, const Moment& moment) {
  auto taking =
      turn_.plan_taking(ledger(), lease.token, lease.id, moment.boot, call_time_, random_);
  if (!taking) return std::nullopt;
  if (taking->writes.empty()) purpose_ = Purpose::look;
  return on_ledger(std::move(*taking));
}

// With other hosts about: wait for the turn, read the records again, claim, and leave the turn.
std::optional<StoreRequest> LeaseKeeper::plan_claims(const Lease& lease, const Moment& moment) {
  const RangeHolder::Claimant claimant{
      lease.token, {history_.id(), history_.floor()}, moment.now, latest_worth_waiting(moment.now)};
  const bool may_claim = moment.trusted && !clock_forbids_claims();
  const bool has_turn = Turn::is_held_by(ledger(), lease.token);
  if (!has_turn) has_read_in_turn_ = false;
  if (may_claim && !has_turn && Turn::is_needed(ledger(), lease.token) &&
      ranges_.can_claim(ledger(), claimant)) {
    return plan_turn(lease, moment);
  }
  turn_.stop_waiting();
  if (may_claim && has_turn && !std::exchange(has_read_in_turn_, true)) {
    for (const std::string& key : ranges_.records_to_claim(ledger(), lease.token))
      view_.read_again(key);
    if (view_.is_behind()) return on_ledger(view_.catch_up());
  }
  if (Transaction claims =
          may_claim ? ranges_.plan_claims(ledger(), claimant, settings_.sizes.batch_bytes)
                    : Transaction{};
      !claims.writes.empty()) {
    claims.join(Turn::plan_keeping(ledger(), lease.token, lease.id));
    return commit(std::move(claims), lease, moment, true);
  }
  return has_turn ? std::optional(on_ledger(Turn::plan_leaving(ledger(), lease.token)))
                  : std::nullopt;
}

// A reservation counts as a commit, so that a rollback which loses it is noticed.
std::optional<StoreRequest> LeaseKeeper::plan_blocks(const Lease& lease, const Moment& moment) {
  if (moment.boot < blocks_retry_at_) return std::nullopt;
  Transaction blocks = counters_.plan(ledger(), moment, call_time_);
  if (blocks.reads.empty()) return std::nullopt;
  purpose_ = Purpose::blocks;
  return blocks.writes.empty() ? on_ledger(std::move(blocks))
                               : commit(std::move(blocks), lease, moment, false);
}

// Adds the write of our own tenure, which makes the transaction conditional on our still having it.
StoreRequest LeaseKeeper::commit(Transaction transaction, const Lease& lease, const Moment& moment,
                                 bool claims) {
  const HostState& host_state = history_.host_state();
  const Tenure* stored = ledger().tenure(lease.token);
  Tenure tenure = stored != nullptr ? *stored : Tenure{history_.id(), settings_.name};
  tenure.commits = std::max(host_state.commits, ledger().commits_of(host_state.host)) + 1;
  tenure.clock = ballot_for(moment);
  tenure.lease_ms = std::max<std::int64_t>(settings_.lease / 1ms, 1);
  if (claims && tenure.first_claim == UnixTime{}) tenure.first_claim = moment.now;
  commits_owed_ = std::max(commits_owed_ - 1, 0);
  if (claims || ranges_.holds_any(ledger(), lease.token)) {
    tenure.ceiling = std::max(tenure.ceiling, lease.deadline);
  }
  const std::string key = Ledger::tenure_key(lease.token);
  transaction.conditions.push_back(ledger().unchanged(key));
  transaction.writes.push_back({key, encode(tenure)});
  return on_ledger(std::move(transaction));
}

LedgerView::Roll LeaseKeeper::roll_to_read() const {
  using enum LedgerView::Roll;
  if (is<RolledBack>() && ledger().meta().rolled_back) return none;
  if (!is<Serving>() || (purpose_ == Purpose::survey && unnamed_.is_whole())) return whole;
  if (purpose_ != Purpose::renew) return none;
  // A host in either trouble is waiting for other hosts to change.
  return ranges_.has_full_pool() || vote_.apart ? whole : sample;
}

// Makes any writes conditional on the Meta and the Cluster, and reads what the view needs.
StoreRequest LeaseKeeper::on_ledger(Transaction transaction) {
  if (!transaction.writes.empty()) {
    transaction.conditions.push_back(ledger().unchanged(Ledger::meta_key));
    transaction.conditions.push_back(ledger().unchanged(Ledger::cluster_key));
  }
  // No store is restored between two calls that it answers, unless they are far apart.
  const bool lost_touch =
      reading_ == Reading::stale || sent_.boot - answered_at_ > settings_.lease / 3;
  if (is<Serving>() ? lost_touch : !is<Stopping>())
    transaction.reads.emplace_back(Ledger::lead_key);
  if (!is<Serving>() && !is<Stopping>())
    transaction.reads.push_back(Ledger::host_key(history_.id()));
  const Lease* lease = held_lease();
  view_.prepare(transaction, history_.host_state().host, lease != nullptr ? lease->token : "",
                roll_to_read());
  return {.transaction = std::move(transaction)};
}

// A crashed neighbour leaves a ceiling a lease ahead of its clock, which may be ahead of ours.
UnixTime LeaseKeeper::latest_worth_waiting(UnixTime now) const noexcept {
  // Our own last ceiling may have been set under a longer lease than today's.
  const std::chrono::milliseconds earlier_lease(history_.host_state().lease_ms);
  return now + std::max<Nanos>(settings_.lease, earlier_lease) + settings_.max_offset;
}

}  // namespace snowgun
