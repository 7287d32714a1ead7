#include "core/keeper/context.h"

#include <algorithm>
#include <utility>

#include "core/base/check.h"
#include "core/store/earlier_runs.h"
#include "core/store/recovery.h"

namespace snowgun {

LastCall LastCall::of(BootTime sent_at, const Moment& answered, std::optional<UnixTime> clock) {
  const Nanos took = answered.boot - sent_at;
  // A store may give its time only to the second.
  if (clock) clock = std::clamp(answered.now, *clock, *clock + 1s + took);
  return {sent_at, took, clock};
}

KeeperContext::KeeperContext(KeeperSettings chosen, const CoreLinks& links, HostState saved,
                             RightKeeper kept)
    : settings(std::move(chosen)),
      random(settings.seed),
      streams(links, settings.max_offset, random.next()),
      ranges(links, kept.found() ? saved.ceiling : UnixTime{}),
      counters(links, settings.lease),
      state(std::move(saved), random, kept.found().has_value()),
      tenure(state, stats),
      right(std::move(kept)),
      cover(settings.max_outage),
      view(settings.sizes),
      held_in_(host_state().generation) {
  // Commands change a file store while its daemon is down, and wait for nobody.
  right.needs_store |= settings.has_local_store();
  has_missed_commands_ = right.needs_store;
  ballots.note_silence(host_state().committed_at);
  // This much is known even if the store never answers.
  if (host_state().has_served() && host_state().store != settings.store.name) {
    tenure.on_refusal(explain_standing(Standing::stranger, ledger(), host_state(), settings.store),
                      UnixTime::max());
  }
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
  next.reach_ms = next.lease_ms + settings.max_outage / 1ms;
  next.line = state.line();
  next.generation = ledger().meta().generation;
  if (claims && right.first_claim == UnixTime{}) right.first_claim = moment.now;
  if (claims) next.first_claim = right.first_claim;
  if (claims || ranges.holds_any()) set_ceilings(next, claims);
  const std::string key = Ledger::tenure_key(held.token);
  transaction.conditions.push_back(ledger().unchanged(key));
  transaction.writes.push_back({key, encode(next)});
  return transaction;
}

void KeeperContext::set_ceilings(Tenure& next, bool claims) {
  const UnixTime before = next.ceiling;
  const UnixTime deadline = lease().deadline;
  const UnixTime by_lease = std::max({next.ceiling_for(false), deadline, ranges.permitted()});
  next.ceiling =
      cover.length() > 0ns ? std::max({before, by_lease, deadline + cover.length()}) : by_lease;
  next.lease_ceiling = by_lease < next.ceiling ? by_lease : UnixTime{};
  if (!claims && next.ceiling >= before) return;
  ranges.lower_to(next);
  right.note_streams_changed();
}

HostRecord KeeperContext::host_record(bool reports_in) const {
  HostRecord record{settings.name, streams.keys_to_announce(), settings.admin};
  if (reports_in || has_reported()) record.reported_in = ledger().meta().generation;
  // A clone of a disk has a clone of the store that is on it, so there no run need be set aside.
  if (!settings.has_local_store()) record.line = state.line();
  return record;
}

Transaction KeeperContext::plan_own_record(const std::optional<HostRecord>& record) const {
  return plan_host_record(ledger(), state.id(), state.line(), record);
}

bool KeeperContext::is_recovering(UnixTime now) const noexcept {
  return awaits_hosts() || is_resting(ledger().meta(), now);
}

bool KeeperContext::has_reported() const {
  const auto own = ledger().hosts().find(state.id());
  return own != ledger().hosts().end() && own->second.reported_in == ledger().meta().generation;
}

// Whether it can tell its standing from its own tenure. Once that has been deleted, its count of
// commits may be in the tenure of a host that runs from a twin of its disk.
bool KeeperContext::can_read_alone() const {
  const auto* serving = tenure.as<Serving>();
  return serving != nullptr && ledger().tenure(serving->lease.token) != nullptr;
}

Peers KeeperContext::peers_to_read(Peers wanted) const {
  if (tenure.is<RolledBack>() && ledger().meta().rolled_back) return Peers::none;
  if (streams.needs_hosts()) return Peers::hosts;
  return can_read_alone() ? wanted : std::max(wanted, Peers::tenures);
}

void KeeperContext::prepare(Transaction& transaction, Peers wanted, BootTime now) {
  if (!transaction.writes.empty()) {
    transaction.conditions.push_back(ledger().unchanged(Ledger::meta_key));
    transaction.conditions.push_back(ledger().unchanged(Ledger::cluster_key));
    add_fence(transaction, ledger());
  }
  // No store is restored between two calls that it answers, unless they are far apart.
  const bool lost_touch = view.is_stale() || now - last_call.sent_at > settings.lease / 3;
  if (now - last_call.sent_at > settings.lease / 2) ballots.note_silence(host_state().committed_at);
  const bool may_join = !tenure.is<Serving, Stopping>();
  if (may_join || (lost_touch && tenure.is<Serving>()))
    transaction.reads.emplace_back(Ledger::lead_key);
  if (!tenure.is<Serving>()) {
    transaction.reads.push_back(Ledger::host_key(state.id()));
    transaction.reads.push_back(Ledger::earlier_under(state.id()));
  }
  view.prepare(transaction, host_state().host, tenure.is<Opening, Serving>() ? lease().token : "",
               peers_to_read(wanted));
}

bool KeeperContext::follow_reading(const Moment& moment) {
  const bool has_every_tenure = view.last_peers() >= Peers::tenures;
  if (!has_every_tenure && !can_read_alone() && !ledger().meta().rolled_back) {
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
  if (has_every_tenure &&
      std::exchange(held_in_, ledger().meta().generation) != ledger().meta().generation)
    follow_recovery();
  tenure.on_reading(ledger(), moment.boot);
  if (tenure.is<Serving>())
    state.note_tenure(lease().token, ledger(), settings.store, moment, settings.boot_id);
  if (const auto* stopping = tenure.as<Stopping>(); stopping != nullptr && !stopping->released_at)
    release(moment);
  return true;
}

void KeeperContext::follow_recovery() {
  ranges.note_recovery(ledger().meta(), settings.max_offset);
  counters.note_recovery();
  if (settings.has_local_store() || has_missed_commands_ ||
      was_used_unrecovered(ledger(), host_state(), settings.lease))
    counters.void_all();
  right.note_streams_changed();
}

void KeeperContext::release(const Moment& moment) {
  // Its next start could claim nothing, but it can go on with what it has.
  const bool could_not_claim = (cannot_write && settings.max_outage > 0ns) ||
                               (ranges.holds_any() && is_resting(ledger().meta(), moment.now));
  if (right.exists() && could_not_claim) return tenure.stop_at_once();
  ranges.give_up();
  right.needs_store = has_missed_commands_ = true;
  right.note_streams_changed();
  tenure.on_release(state.floor(), moment.boot);
}

void KeeperContext::halt() {
  state.note_halt(ranges.halt());
  counters.void_blocks();
}

void KeeperContext::give_up() {
  halt();
  ranges.give_up();
  counters.void_all();
  right.first_claim = {};
  right.note_streams_changed();
}

void KeeperContext::leave_store(Standing why) {
  view.read_every_stream();
  if (why != Standing::rolled_back) streams.withdraw_identity();
  counters.set_store_reachable(false);
  if (why == Standing::rolled_back) {
    if (!tenure.is<RolledBack>()) halt();
    if (tenure.is<Stopping>()) give_up();
    right.needs_store = true;
    const Meta& meta = ledger().meta();
    return tenure.on_rollback(meta.rolled_back ? meta.noticed_by : settings.name);
  }
  if (!tenure.is<Refusing>()) give_up();
  tenure.on_refusal(explain_standing(why, ledger(), host_state(), settings.store), state.floor());
  stats.error.clear();
}

void KeeperContext::review(const Moment& moment) {
  vote = ballots.count(ledger(), view.read_at(),
                       {state.id(), settings.name, settings.lease, settings.max_offset}, moment,
                       last_call.store_clock);
  cover.review(ledger(), vote.apart, moment.boot);
  if (view.is_behind()) return;
  // A demonstration's stream is neither a rename nor one that a file could have renamed.
  if (settings.store.is_demonstration) {
    streams.review(ledger(), {});
  } else {
    streams.review(ledger(), host_state());
    if (tenure.is<Serving>()) state.note_streams(streams.streams(), ledger());
  }
  if (tenure.is<Serving>()) {
    state.note_raised(ledger());
    state.note_peers(ledger());
    right.needs_store = has_missed_commands_ = false;
  }
  awaits_first_answer = false;
  // Ranges that rest under a dead host's cover, or a recovery's, are no sign of a wrong clock.
  ranges.review(
      ledger(), tenure.is<Serving>() ? lease().token : "",
      latest_worth_waiting(moment.now) +
          (ledger().meta().cover.ms > 0 ? ledger().meta().cover.ms * 1ms + settings.lease : 0ns));
  counters.set_store_reachable(true);
  counters.review(ledger(), state, counters_rest(), cover.length());
  right.note_streams_changed();
  // While the state is to be saved anyway.
  if (!state.is_saved() || mark_due_at(moment) <= moment.boot) move_mark(moment);
}

bool KeeperContext::may_issue() const noexcept {
  return tenure.is<Unleased, Opening, Serving, Closing>() && !right.needs_store &&
         !awaits_first_answer;
}

// A host that cannot resume waits for its mark, so a long lease does not put that further ahead.
Nanos KeeperContext::mark_reach() const noexcept {
  return reach_of(std::min<Nanos>(settings.lease, 30s));
}

BootTime KeeperContext::mark_due_at(const Moment& moment) const noexcept {
  if (!moment.trusted || !may_issue() || state.mark() >= ranges.highest_ceiling())
    return BootTime::max();
  return moment.boot + std::max(state.mark() - moment.now - mark_reach() / 2, 0ns);
}

void KeeperContext::move_mark(const Moment& moment) {
  const UnixTime wanted = std::min(moment.now + mark_reach(), ranges.highest_ceiling());
  if (moment.trusted && may_issue() && wanted > state.mark())
    state.raise_mark(wanted, moment, settings.boot_id);
}

void KeeperContext::assign_permits(const Moment& moment) {
  if (!may_issue()) return;
  ranges.assign({.status = clock_forbids_claims() ? Status::clock_fault : Status::no_lease,
                 .floor = state.floor(),
                 .ceiling = state.mark()},
                moment.now);
}

void KeeperContext::add_stream(const StreamSpec& spec) {
  const HostStream& stream = streams.add(spec, host_state());
  static const Records none;
  const std::optional<Resumption>& found = right.found();
  const std::optional<StreamRight> had = found ? found->stream(spec) : std::nullopt;
  if (had) streams.resume(found->head, *had);
  spec.match_source(
      [&](const SnowflakeSpec&) {
        ranges.add_stream(stream, had).may_await_room = !state.has_read();
      },
      [&](const CounterSpec&) { counters.add_stream(stream, had, found ? found->records : none); });
  // Another host may have stored it since its record was last read.
  if (state.has_read()) read_names_again(spec);
  view.mark_stale();
}

void KeeperContext::change_stream(const std::string& known_as, const StreamSpec& spec) {
  streams.change(known_as, spec);
  ranges.note_limits(spec.name);
  counters.note_limits(spec.name);
  right.note_streams_changed();
  read_names_again(spec);
}

void KeeperContext::read_names_again(const StreamSpec& spec) {
  for (const std::string& name : spec.names()) view.read_again(Ledger::stream_key(name));
}

KeeperReport KeeperContext::report() const {
  KeeperReport report{stats};
  ranges.report(report.streams);
  counters.report(report.streams);
  if (right.needs_store) {
    for (auto& [name, stream] : report.streams) stream.reserves_last = 0ns;
  }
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
  report.cover = cover.length();
  report.cover_limit = cover.limit();
  if (is_resting(ledger().meta(), host_state().committed_at))
    report.rests_until = ledger().meta().floor;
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
