// How replies move the lease keeper from state to state.
#include "core/keeper/lease_keeper.h"

#include <algorithm>
#include <utility>

#include "core/base/errors.h"
#include "core/base/match.h"

namespace snowgun {
namespace {

constexpr Nanos retry_after_failure = 200ms;
constexpr Nanos retry_after_conflict = 10ms;
constexpr Nanos recovery_poll = 500ms;

}  // namespace

LeaseKeeper::LeaseKeeper(KeeperSettings settings, const CoreLinks& links, HostState host_state)
    : settings_(std::move(settings)),
      random_(settings_.seed),
      streams_(links, settings_.max_offset, random_.next()),
      unnamed_(settings_.lease),
      ranges_(links),
      counters_(links, settings_.lease),
      history_(std::move(host_state), random_),
      view_(settings_.sizes),
      turn_(settings_.lease) {
  // We hold the state directory, so the process that had this tenure is gone.
  const HostState& past = history_.host_state();
  if (!past.token.empty()) state_ = Closing{{past.token}};
  // This much is known even if the store never answers.
  if (past.has_served() && past.store != settings_.store.name)
    state_ = Refusing{explain_standing(Standing::stranger, ledger(), past, settings_.store)};
}

void LeaseKeeper::on_reply(StoreReply reply, const Moment& moment) {
  at_routine_work_ = false;
  if (!reply.answered()) {
    if (purpose_ != Purpose::grant && purpose_ != Purpose::confirm) view_.on_failure();
    on_failure(std::move(reply.error), reply.outcome == StoreReply::Outcome::no_space, moment);
  } else if (purpose_ == Purpose::grant || purpose_ == Purpose::confirm) {
    on_lease_reply(reply, moment);
  } else {
    on_transaction_reply(std::move(reply), moment);
  }
}

void LeaseKeeper::on_lease_reply(const StoreReply& reply, const Moment& moment) {
  if (reply.outcome != StoreReply::Outcome::done) {
    reading_ = Reading::stale;
    if (const Lease* lease = held_lease()) state_ = Closing{lose(*lease, moment)};
    return;
  }
  if (is<Unleased>()) {
    const Nanos interval = time_between_renewals(settings_.lease, settings_.store);
    state_ = Opening{{reply.lease, random_token(random_), settings_.lease, interval}};
  }
  if (Lease* lease = held_lease()) lease->confirm(sent_);
}

void LeaseKeeper::on_transaction_reply(StoreReply reply, const Moment& moment) {
  const bool committed = reply.outcome == StoreReply::Outcome::done;
  const std::uint64_t generation = ledger().meta().generation;
  try {
    review_owed_ |= view_.take(committed, reply.records, moment.boot);
  } catch (const Error& error) {
    view_.read_every_stream();
    return on_failure(error.what(), false, moment);
  }
  call_time_ = moment.boot - sent_.boot;
  answered_at_ = sent_.boot;
  store_clock_.reset();
  if (const auto& clock = reply.clock)
    store_clock_ = std::clamp(moment.now, *clock, *clock + 1s + call_time_);
  pause_after(committed, moment);
  // Only a host that is serving can tell its standing from its own tenure alone.
  if (!is<Serving>() && view_.last_roll() != LedgerView::Roll::whole &&
      !ledger().meta().rolled_back) {
    reading_ = Reading::stale;
    return;
  }
  const bool was_routine = answers_routine_call();
  reading_ = Reading::fresh;
  const Standing standing = standing_in(ledger(), history_.host_state(), settings_.store);
  if (standing != Standing::member) return on_bad_standing(standing, moment);
  if (!std::exchange(has_read_, true)) history_.catch_up(ledger());
  if (view_.last_roll() == LedgerView::Roll::whole) history_.note_recovery(ledger());
  if (ledger().meta().generation != generation) counters_.void_blocks();
  if (purpose_ == Purpose::survey && unnamed_.is_whole()) streams_.note_hosts(ledger());
  if (committed && purpose_ == Purpose::announce) announced_ = streams_.keys_to_announce();

  const std::uint64_t next_commit = history_.host_state().commits + 1;
  state_ = state_after_reading(moment);
  if (committed) counters_.remember(history_, std::max(next_commit, history_.host_state().commits));
  at_routine_work_ = was_routine && is<Serving>() && !review_owed_ && !view_.is_behind();
  if (at_routine_work_) {
    reading_ = Reading::acted_on;
  } else {
    review(moment);
  }
  apply_once_saved({committed, committed && purpose_ == Purpose::renew, at_routine_work_,
                    moment.boot, std::move(reply.records)});
}

// A refill, or a look at the turn, must take no longer for all the streams that the host has.
bool LeaseKeeper::answers_routine_call() const {
  const bool goes_on_waiting =
      purpose_ == Purpose::look && !Turn::is_held_by(ledger(), history_.host_state().token);
  return (purpose_ == Purpose::blocks || goes_on_waiting) && reading_ == Reading::acted_on;
}

void LeaseKeeper::apply_once_saved(Result result) {
  if (history_.is_saved()) return apply(result);
  if (has_local_store() && is<Serving>() && history_.lacks_only_commits()) {
    unsaved_since_ = unsaved_since_.value_or(result.replied_at);
    return apply(result);
  }
  unsaved_ = std::move(result);
}

void LeaseKeeper::pause_after(bool committed, const Moment& moment) {
  if (purpose_ != Purpose::blocks) {
    if (!committed) retry_at_ = moment.boot + random_.between(0ns, retry_after_conflict);
    return;
  }
  // A refusal brings the counters' present values, which are best tried at once. Only a second one
  // shows that other hosts are at work on them now.
  blocks_refused_ = committed ? 0 : blocks_refused_ + 1;
  if (committed || blocks_refused_ % 2 != 0) return;
  const Nanos longest = std::max<Nanos>(call_time_, 1ms) *
                        std::min<std::int64_t>(1 << std::min(blocks_refused_ / 2, 10),
                                               std::ssize(ledger().tenures()) / 3 + 1);
  blocks_retry_at_ =
      moment.boot + random_.between(0ns, std::min(longest, settings_.lease / renewals_per_lease));
}

void LeaseKeeper::on_saved() {
  history_.finish_save();
  unsaved_since_.reset();
  if (unsaved_ && history_.is_saved()) apply(*std::exchange(unsaved_, std::nullopt));
}

void LeaseKeeper::on_save_failed(std::string error, const Moment& moment) {
  unsaved_.reset();
  unsaved_since_.reset();
  if (!is<Stopping>() && !is<Stopped>()) return on_failure(std::move(error), false, moment);
  // Nothing more will be issued, so a bad disk need not keep the ranges from being released.
  counters_.retry();
  stats_.error = std::move(error);
}

void LeaseKeeper::on_failure(std::string error, bool out_of_space, const Moment& moment) {
  at_routine_work_ = false;
  reading_ = Reading::stale;
  retry_at_ = moment.boot + random_.between(retry_after_failure / 4, retry_after_failure);
  counters_.retry();
  counters_.set_store_reachable(false);
  ++stats_.failures;
  stats_.error = std::move(error);
  stats_.out_of_space = out_of_space;
}

void LeaseKeeper::on_bad_standing(Standing standing, const Moment& moment) {
  const bool rolled_back = standing == Standing::rolled_back;
  view_.read_every_stream();
  if (!rolled_back) streams_.withdraw_identity();
  counters_.set_store_reachable(false);
  if (!is<RolledBack>()) counters_.void_blocks();
  counters_.retry();
  const Meta& meta = ledger().meta();
  const bool has_write = rolled_back ? !meta.rolled_back : !plan_refusing(moment).writes.empty();
  if (!has_write) retry_at_ = moment.boot + recovery_poll;
  if (is<Stopping>()) {
    state_ = Stopped{};
  } else if (rolled_back) {
    state_ = RolledBack{meta.rolled_back ? meta.noticed_by : settings_.name, leave_tenure()};
  } else {
    state_ = Refusing{explain_standing(standing, ledger(), history_.host_state(), settings_.store),
                      leave_tenure()};
    stats_.error.clear();
  }
}

// For a reading of a store that this host is a member of.
LeaseKeeper::State LeaseKeeper::state_after_reading(const Moment& moment) {
  return match(
      state_, [](Unleased same) -> State { return same; },
      [&](const Opening& opening) -> State {
        if (ledger().tenure(opening.lease.token) == nullptr) return opening;
        return follow_tenure(opening.lease, moment);
      },
      [&](const Serving& serving) -> State {
        const bool recovered = ledger().meta().generation != history_.host_state().generation;
        return recovered ? close(halt(serving.lease)) : follow_tenure(serving.lease, moment);
      },
      [&](const Closing& closing) { return close(closing.tenure); },
      [&](const RolledBack& was) { return was.unclosed ? close(*was.unclosed) : Unleased{}; },
      [&](const Refusing& was) { return was.unclosed ? close(*was.unclosed) : Unleased{}; },
      [&](const Stopping& stopping) -> State {
        if (is_open(ledger(), stopping.tenure.token)) return stopping;
        return Stopped{};
      },
      [](Stopped same) -> State { return same; });
}

LeaseKeeper::State LeaseKeeper::follow_tenure(const Lease& lease, const Moment& moment) {
  if (!is_open(ledger(), lease.token) || !ledger().is_live(lease.token))
    return close(lose(lease, moment));
  history_.note_tenure(lease.token, ledger(), settings_.store, moment, settings_.boot_id);
  return Serving{lease};
}

// Closing is passed over if the reading shows nothing left to close.
LeaseKeeper::State LeaseKeeper::close(const EndedTenure& tenure) const {
  if (is_open(ledger(), tenure.token)) return Closing{tenure};
  return Unleased{};
}

EndedTenure LeaseKeeper::lose(const Lease& lease, const Moment& moment) {
  if (is<Serving>()) {
    ++stats_.leases_lost;
    stats_.lost_at = moment.boot;
  }
  return halt(lease);
}

EndedTenure LeaseKeeper::halt(const Lease& lease) {
  return {lease.token, history_.end_tenure(ranges_.halt())};
}

// Halts the cores if there is a lease. Returns the tenure that is still to be closed, if any.
std::optional<EndedTenure> LeaseKeeper::leave_tenure() {
  using Left = std::optional<EndedTenure>;
  return match(
      state_, [](Unleased) -> Left { return std::nullopt; },
      [&](const Opening& opening) -> Left { return halt(opening.lease); },
      [&](const Serving& serving) -> Left { return halt(serving.lease); },
      [](const Closing& closing) -> Left { return closing.tenure; },
      [](const RolledBack& rolled_back) { return rolled_back.unclosed; },
      [](const Refusing& refusing) { return refusing.unclosed; },
      [](const Stopping& stopping) -> Left { return stopping.tenure; },
      [](Stopped) -> Left { return std::nullopt; });
}

void LeaseKeeper::review(const Moment& moment) {
  const UnixTime latest = latest_worth_waiting(moment.now);
  vote_ = count_clock_votes(ledger(), own_tenures_.find(ledger(), history_.id(), settings_.name),
                            moment.now, settings_.lease, settings_.max_offset, view_.read_at(),
                            moment.boot, store_clock_);
  review_owed_ = view_.is_behind();
  if (review_owed_) return;
  // A demonstration's stream is neither a rename nor one that a file could have renamed.
  if (settings_.store.is_demonstration) {
    streams_.review(ledger(), {});
  } else {
    streams_.review(ledger(), history_.host_state());
    if (is<Serving>()) history_.note_streams(streams_.streams(), ledger());
  }
  if (is<Serving>()) history_.note_raised(ledger());
  unnamed_.review(ledger(), streams_.keys());
  ranges_.review(ledger(), latest);
  counters_.set_store_reachable(true);
  counters_.review(ledger(), history_, counters_rest());
  note_advances();
  if (purpose_ == Purpose::survey) unnamed_.survey(ledger(), moment.boot);
  if (purpose_ != Purpose::renew) return;
  // The wait ends once another host serves either stream.
  if (streams_.holds_any_back()) unnamed_.make_whole();
  for (const std::string& key : ranges_.doubtful_records(ledger())) view_.read_again(key);
}

// A command knows that a host has followed from the commits that come after it. Making those now
// spares it a wait for our renewals.
void LeaseKeeper::note_advances() {
  auto digest = static_cast<std::uint64_t>(ledger().cluster().successor);
  for (const auto& [key, record] : ledger().streams())
    digest += record.advances + static_cast<std::uint64_t>(record.floor.time_since_epoch().count());
  if (std::exchange(advances_seen_, digest) != digest) commits_owed_ = commits_to_follow;
}

// The only way for the cores to get a range, a higher ceiling or a block. The state is saved.
void LeaseKeeper::apply(const Result& result) {
  Permit terms{.status = clock_forbids_claims() ? Status::clock_fault : Status::no_lease,
               .floor = history_.floor(),
               .resets = resets_};
  std::string token;
  if (auto* serving = std::get_if<Serving>(&state_)) {
    token = serving->lease.token;
    terms.ceiling = ledger().tenure(token)->ceiling;
    if (result.renewed) note_renewal(serving->lease, result.replied_at);
  }
  if (!result.is_routine) ranges_.assign(ledger(), token, terms);
  counters_.settle(ledger(), result.committed, result.counters);
}

void LeaseKeeper::note_renewal(Lease& lease, BootTime stored_at) {
  lease.phase = Lease::Phase::just_written;
  ++stats_.renewals;
  stats_.renewed_at = lease.confirmed_at;
  stats_.last_renewal_took = stored_at - lease.confirmed_at;
  stats_.time_renewing += stats_.last_renewal_took;
  stats_.error.clear();
  stats_.out_of_space = false;
}

Lease* LeaseKeeper::held_lease() noexcept {
  if (auto* opening = std::get_if<Opening>(&state_)) return &opening->lease;
  auto* serving = std::get_if<Serving>(&state_);
  return serving != nullptr ? &serving->lease : nullptr;
}

KeeperReport LeaseKeeper::report() const {
  KeeperReport report{stats_};
  ranges_.report(report.streams);
  counters_.report(report.streams);
  report.unnamed_streams = unnamed_.suspects();
  report.host = history_.id();
  report.cluster = history_.host_state().cluster;
  report.moving = ledger().cluster().is_moving();
  if (const auto* refusing = std::get_if<Refusing>(&state_)) report.refusal = refusing->reason;
  if (const auto* rolled_back = std::get_if<RolledBack>(&state_)) {
    report.rolled_back = true;
    const StoreAddress& remembered = history_.host_state().address;
    report.at_new_address = !remembered.empty() && !settings_.store.is_at(remembered);
    report.noticed_by = rolled_back->noticed_by;
  }
  report.vote = vote_;
  report.host_floor = history_.floor();
  report.behind_floor = behind_floor_;
  return report;
}

}  // namespace snowgun
