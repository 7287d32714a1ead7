// What the lease keeper does next, in each state. Nothing here moves it to another one.
#include <algorithm>
#include <utility>

#include "core/base/match.h"
#include "core/keeper/lease_keeper.h"
#include "core/ledger/cluster_id.h"

namespace snowgun {

KeeperAction LeaseKeeper::next_action(const Moment& moment) {
  behind_floor_ = history_.floor() > latest_worth_waiting(moment.now);
  if (ranges_.has_unpublished()) return PublishPermits{};
  if (unsaved_) return SaveMemory{history_.begin_save()};
  if (moment.boot >= retry_at_ && !is<Stopped>()) {
    sent_ = moment;
    purpose_ = Purpose::other;
    if (auto request = plan(moment)) return std::move(*request);
  }
  return Wait{wake_at()};
}

BootTime LeaseKeeper::wake_at() const noexcept {
  const auto* serving = std::get_if<Serving>(&state_);
  const bool idle =
      serving != nullptr && reading_ == Reading::acted_on && !serving->lease.needs_writing();
  return idle ? std::max(retry_at_, serving->lease.confirmation_due_at()) : retry_at_;
}

std::optional<StoreRequest> LeaseKeeper::plan(const Moment& moment) {
  using Next = std::optional<StoreRequest>;
  if (reading_ == Reading::stale) return on_ledger({});
  return match(
      state_,
      [&](Unleased) -> Next {
        purpose_ = Purpose::grant;
        return StoreRequest{.kind = StoreRequest::Kind::grant_lease, .ttl = settings_.lease};
      },
      [&](Opening& opening) -> Next {
        Lease& lease = opening.lease;
        return plan_renewal(lease, plan_entry(lease, moment), moment);
      },
      [&](Serving& serving) { return plan_serving(serving.lease, moment); },
      [&](const Closing& closing) -> Next {
        return on_ledger(plan_closing(ledger_, closing.tenure));
      },
      [&](const RolledBack&) -> Next {
        return on_ledger(plan_rollback_mark(ledger_, settings_.name));
      },
      [&](const Refusing&) -> Next { return on_ledger(plan_refusing(moment)); },
      [&](const Stopping& stopping) -> Next {
        // The other hosts must still hear of a rollback, and no tenure is closed on its evidence.
        if (standing_in(ledger_, history_.memory(), settings_.store) == Standing::rolled_back)
          return on_ledger(plan_rollback_mark(ledger_, settings_.name));
        Transaction closing = plan_closing(ledger_, stopping.tenure);
        closing.writes.push_back({Ledger::host_key(history_.memory().host), std::nullopt});
        return on_ledger(std::move(closing));
      },
      [](Stopped) -> Next { return std::nullopt; });
}

// A host that comes from a file store to a new shared one shows that a fleet is moving. Hosts that
// are added before it has been adopted would begin its streams again.
Transaction LeaseKeeper::plan_refusing(const Moment& moment) {
  const HostMemory& memory = history_.memory();
  if (memory.store != file_store_name || settings_.store.name == file_store_name ||
      standing_in(ledger_, memory, settings_.store) != Standing::stranger) {
    return {};
  }
  return plan_awaiting(ledger_, random_cluster_id(random_), moment.now);
}

// What joins a tenure's first write.
Transaction LeaseKeeper::plan_entry(const Lease& lease, const Moment& moment) {
  Transaction entry = plan_opening(ledger_, lease.token, lease.id);
  const Transaction naming =
      plan_cluster_id(ledger_, history_.memory().cluster, random_cluster_id(random_), moment.now);
  entry.writes.insert(entry.writes.end(), naming.writes.begin(), naming.writes.end());
  entry.writes.push_back(host_record());
  announced_ = streams_.keys();
  return entry;
}

Write LeaseKeeper::host_record() const {
  return {Ledger::host_key(history_.memory().host),
          encode(HostRecord{settings_.name, streams_.keys()})};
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
  if (reading_ == Reading::acted_on) return plan_blocks(lease, moment);
  // First, so that no stream is served before the store says so.
  if (announced_ != streams_.keys()) {
    purpose_ = Purpose::announce;
    return commit({.writes = {host_record()}}, lease, moment, false);
  }
  if (Transaction names = streams_.plan_bindings(ledger_, history_.memory()); !names.writes.empty())
    return commit(std::move(names), lease, moment, false);
  if (Transaction tidying = plan_tidying(ledger_); !tidying.writes.empty()) {
    return on_ledger(std::move(tidying));
  }
  if (moment.trusted && !clock_forbids_claims()) {
    Transaction claims =
        ranges_.plan_claims(ledger_, lease.token, moment.now, latest_worth_waiting(moment.now));
    if (!claims.writes.empty()) return commit(std::move(claims), lease, moment, true);
  }
  if (commits_owed_ > 0) return commit({}, lease, moment, false);
  if (unnamed_.wants_survey(moment.boot)) {
    purpose_ = Purpose::survey;
    return on_ledger({.reads = {Ledger::hosts_prefix}});
  }
  reading_ = Reading::acted_on;
  return plan_blocks(lease, moment);
}

// A reservation counts as a commit, so that a rollback which loses it is noticed.
std::optional<StoreRequest> LeaseKeeper::plan_blocks(const Lease& lease, const Moment& moment) {
  Transaction blocks = counters_.plan(ledger_, moment.boot);
  if (blocks.reads.empty()) return std::nullopt;
  return blocks.writes.empty() ? on_ledger(std::move(blocks))
                               : commit(std::move(blocks), lease, moment, false);
}

// Adds the write of our own tenure, which makes the transaction conditional on our still having it.
StoreRequest LeaseKeeper::commit(Transaction transaction, const Lease& lease, const Moment& moment,
                                 bool claims) {
  const HostMemory& memory = history_.memory();
  const Tenure* stored = ledger_.tenure(lease.token);
  Tenure tenure = stored != nullptr ? *stored : Tenure{memory.host, settings_.name};
  tenure.commits = std::max(memory.commits, ledger_.commits_of(memory.host)) + 1;
  tenure.clock = ballot_for(moment);
  tenure.lease_ms = std::max<std::int64_t>(settings_.lease / 1ms, 1);
  commits_owed_ = std::max(commits_owed_ - 1, 0);
  if (claims || ranges_.holds_any(ledger_, lease.token)) {
    tenure.ceiling = std::max(tenure.ceiling, lease.deadline);
  }
  const std::string key = Ledger::tenure_key(lease.token);
  transaction.conditions.push_back(ledger_.unchanged(key));
  transaction.writes.push_back({key, encode(tenure)});
  return on_ledger(std::move(transaction));
}

// Makes any writes conditional on the Meta and the Cluster, and reads the ledger afterwards.
StoreRequest LeaseKeeper::on_ledger(Transaction transaction) const {
  if (!transaction.writes.empty()) {
    transaction.conditions.push_back(ledger_.unchanged(Ledger::meta_key));
    transaction.conditions.push_back(ledger_.unchanged(Ledger::cluster_key));
  }
  transaction.reads.emplace_back(Ledger::cluster_key);
  transaction.reads.emplace_back(Ledger::prefix);
  transaction.reads.push_back(Ledger::retired_under(history_.memory().host));
  return {.transaction = std::move(transaction)};
}

// A crashed neighbour leaves a ceiling a lease ahead of its clock, which may be ahead of ours.
UnixTime LeaseKeeper::latest_worth_waiting(UnixTime now) const noexcept {
  // Our own last ceiling may have been set under a longer lease than today's.
  const std::chrono::milliseconds earlier_lease(history_.memory().lease_ms);
  return now + std::max<Nanos>(settings_.lease, earlier_lease) + settings_.max_offset;
}

}  // namespace snowgun
