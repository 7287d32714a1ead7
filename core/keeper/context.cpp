#include "core/keeper/context.h"

#include <algorithm>
#include <utility>

#include "core/base/check.h"

namespace snowgun {

LastCall LastCall::of(BootTime sent_at, const Moment& answered, std::optional<UnixTime> clock) {
  const Nanos took = answered.boot - sent_at;
  // A store may give its time only to the second.
  if (clock) clock = std::clamp(answered.now, *clock, *clock + 1s + took);
  return {sent_at, took, clock};
}

KeeperContext::KeeperContext(KeeperSettings chosen, const CoreLinks& links, HostState saved)
    : settings(std::move(chosen)),
      random(settings.seed),
      streams(links, settings.max_offset, random.next()),
      ranges(links),
      counters(links, settings.lease),
      state(std::move(saved), random),
      tenure(ranges, state, stats),
      view(settings.sizes) {
  // This much is known even if the store never answers.
  if (host_state().has_served() && host_state().store != settings.store.name)
    tenure.on_refusal(explain_standing(Standing::stranger, ledger(), host_state(), settings.store));
}

Lease& KeeperContext::lease() {
  SNOWGUN_CHECK(tenure.lease() != nullptr);
  return *tenure.lease();
}

Transaction KeeperContext::commit(Transaction transaction, const Moment& moment, bool claims) {
  const Lease& held = lease();
  const Tenure* stored = ledger().tenure(held.token);
  Tenure next = stored != nullptr ? *stored : Tenure{state.id(), settings.name};
  next.commits = std::max(host_state().commits, ledger().commits_of(host_state().host)) + 1;
  next.clock = ballot_for(moment);
  next.lease_ms = std::max<std::int64_t>(settings.lease / 1ms, 1);
  if (claims && next.first_claim == UnixTime{}) next.first_claim = moment.now;
  if (claims || ranges.holds_any(ledger(), held.token))
    next.ceiling = std::max(next.ceiling, held.deadline);
  const std::string key = Ledger::tenure_key(held.token);
  transaction.conditions.push_back(ledger().unchanged(key));
  transaction.writes.push_back({key, encode(next)});
  return transaction;
}

Write KeeperContext::host_record() const {
  return {Ledger::host_key(state.id()),
          encode(HostRecord{settings.name, streams.keys_to_announce(), settings.admin})};
}

Peers KeeperContext::peers_to_read(Peers wanted) const {
  if (tenure.is<RolledBack>() && ledger().meta().rolled_back) return Peers::none;
  if (streams.needs_hosts()) return Peers::hosts;
  return tenure.is<Serving>() ? wanted : std::max(wanted, Peers::tenures);
}

void KeeperContext::prepare(Transaction& transaction, Peers wanted, BootTime now) {
  if (!transaction.writes.empty()) {
    transaction.conditions.push_back(ledger().unchanged(Ledger::meta_key));
    transaction.conditions.push_back(ledger().unchanged(Ledger::cluster_key));
    add_fence(transaction, ledger());
  }
  // No store is restored between two calls that it answers, unless they are far apart.
  const bool lost_touch = view.is_stale() || now - last_call.sent_at > settings.lease / 3;
  const bool may_join = !tenure.is<Serving, Stopping>();
  if (may_join || (lost_touch && tenure.is<Serving>()))
    transaction.reads.emplace_back(Ledger::lead_key);
  if (may_join) transaction.reads.push_back(Ledger::host_key(state.id()));
  view.prepare(transaction, host_state().host, tenure.is<Opening, Serving>() ? lease().token : "",
               peers_to_read(wanted));
}

bool KeeperContext::follow_reading(std::uint64_t generation, const Moment& moment) {
  const bool has_every_tenure = view.last_peers() >= Peers::tenures;
  // Only a host that is serving can tell its standing from its own tenure alone.
  if (!has_every_tenure && !tenure.is<Serving>() && !ledger().meta().rolled_back) {
    view.mark_stale();
    return false;
  }
  if (const Standing found = standing(); found != Standing::member) {
    leave_store(found);
    return false;
  }
  state.note_reading(ledger());
  if (has_every_tenure) state.note_recovery(ledger());
  if (view.last_peers() == Peers::hosts) streams.note_hosts(ledger());
  if (ledger().meta().generation != generation) counters.void_blocks();
  tenure.on_reading(ledger(), moment.boot);
  if (tenure.is<Serving>())
    state.note_tenure(lease().token, ledger(), settings.store, moment, settings.boot_id);
  return true;
}

void KeeperContext::leave_store(Standing why) {
  view.read_every_stream();
  if (why != Standing::rolled_back) streams.withdraw_identity();
  counters.set_store_reachable(false);
  if (!tenure.is<RolledBack>()) counters.void_blocks();
  if (why == Standing::rolled_back) {
    const Meta& meta = ledger().meta();
    return tenure.on_rollback(meta.rolled_back ? meta.noticed_by : settings.name);
  }
  tenure.on_refusal(explain_standing(why, ledger(), host_state(), settings.store));
  stats.error.clear();
}

void KeeperContext::review(const Moment& moment) {
  vote = count_clock_votes(ledger(), own_tenures.find(ledger(), state.id(), settings.name),
                           moment.now, settings.lease, settings.max_offset, view.read_at(),
                           moment.boot, last_call.store_clock);
  if (view.is_behind()) return;
  // A demonstration's stream is neither a rename nor one that a file could have renamed.
  if (settings.store.is_demonstration) {
    streams.review(ledger(), {});
  } else {
    streams.review(ledger(), host_state());
    if (tenure.is<Serving>()) state.note_streams(streams.streams(), ledger());
  }
  if (tenure.is<Serving>()) state.note_raised(ledger());
  ranges.review(ledger(), latest_worth_waiting(moment.now));
  counters.set_store_reachable(true);
  counters.review(ledger(), state, counters_rest());
}

void KeeperContext::assign_permits() {
  Permit terms{.status = clock_forbids_claims() ? Status::clock_fault : Status::no_lease,
               .floor = state.floor()};
  const std::string token = tenure.is<Serving>() ? lease().token : "";
  if (tenure.is<Serving>()) terms.ceiling = ledger().tenure(token)->ceiling;
  ranges.assign(ledger(), token, terms);
}

void KeeperContext::add_stream(const StreamSpec& spec) {
  const HostStream& stream = streams.add(spec, host_state());
  spec.match_source([&](const SnowflakeSpec&) { ranges.add_stream(stream); },
                    [&](const CounterSpec&) { counters.add_stream(stream); });
  // Another host may have stored it since its record was last read.
  if (state.has_read()) read_names_again(spec);
  view.mark_stale();
}

void KeeperContext::change_stream(const std::string& known_as, const StreamSpec& spec) {
  streams.change(known_as, spec);
  ranges.note_limits(spec.name);
  counters.note_limits(spec.name);
  read_names_again(spec);
}

void KeeperContext::read_names_again(const StreamSpec& spec) {
  for (const std::string& name : spec.names()) view.read_again(Ledger::stream_key(name));
}

KeeperReport KeeperContext::report() const {
  KeeperReport report{stats};
  ranges.report(report.streams);
  counters.report(report.streams);
  report.host = state.id();
  report.cluster = host_state().cluster;
  report.moving = ledger().cluster().is_moving();
  if (const auto* refusing = tenure.as<Refusing>()) report.refusal = refusing->reason;
  if (const auto* rolled_back = tenure.as<RolledBack>()) {
    report.rolled_back = true;
    const StoreAddress& remembered = host_state().address;
    report.at_new_address = !remembered.empty() && !settings.store.is_at(remembered);
    report.noticed_by = rolled_back->noticed_by;
  }
  report.vote = vote;
  report.host_floor = state.floor();
  report.behind_floor = behind_floor;
  return report;
}

// A crashed neighbour leaves a ceiling a lease ahead of its clock, which may be ahead of ours.
UnixTime KeeperContext::latest_worth_waiting(UnixTime now) const noexcept {
  // Our own last ceiling may have been set under a longer lease than today's.
  const std::chrono::milliseconds earlier_lease(host_state().lease_ms);
  return now + std::max<Nanos>(settings.lease, earlier_lease) + settings.max_offset;
}

}  // namespace snowgun
