#include "core/keeper/lease_keeper.h"

#include <algorithm>
#include <utility>

#include "core/base/errors.h"
#include "core/base/text.h"

namespace snowgun {
namespace {

using Kind = StoreRequest::Kind;
using Outcome = StoreReply::Outcome;

constexpr Nanos retry_after_failure = 200ms;
constexpr Nanos retry_after_conflict = 10ms;
constexpr Nanos recovery_poll = 500ms;

std::string random_token(Random& random) { return fmt::format("{:016x}", random.next()); }

}  // namespace

LeaseKeeper::LeaseKeeper(KeeperSettings settings, const CoreLinks& links, HostMemory memory,
                         Remember remember)
    : settings_(std::move(settings)),
      random_(settings_.seed),
      remember_(std::move(remember)),
      memory_(std::move(memory)),
      remembered_(memory_),
      ranges_(links, settings_.max_offset, random_.next()),
      counters_(links, settings_.lease, random_.next()),
      host_floor_(memory_.ceiling) {
  if (memory_.store != settings_.store) {
    memory_ = {.host = random_token(random_),
               .store = settings_.store,
               .ceiling = host_floor_,
               .counters = memory_.counters};
  }
  // We hold the state directory, so the process that had this tenure is gone.
  if (!memory_.token.empty()) closing_ = {memory_.token};
}

void LeaseKeeper::add_stream(const StreamSpec& spec) {
  spec.match_source([&](const SnowflakeSpec&) { ranges_.add_stream(spec); },
                    [&](const CounterSpec&) { counters_.add_stream(spec); });
  ledger_current_ = false;
}

std::optional<StoreRequest> LeaseKeeper::next_request(const Moment& moment) {
  if (moment.boot < retry_at_ || stopped()) return std::nullopt;
  sent_ = moment;
  return plan(moment, std::exchange(step_, Step::read_or_write));
}

BootTime LeaseKeeper::wake_at() const noexcept {
  const bool idle = ledger_current_ && opened_ && !work_due_ && !renewal_due_;
  return std::max(retry_at_,
                  idle ? confirmed_at_ + settings_.lease / renewals_per_lease : BootTime{});
}

std::optional<StoreRequest> LeaseKeeper::plan(const Moment& moment, Step last) {
  if (!ledger_current_ || ledger_.meta().rolled_back) return on_ledger({});
  if (report_.rolled_back) {
    Meta marked = ledger_.meta();
    marked.rolled_back = true;
    marked.noticed_by = printable(settings_.name);
    return on_ledger({.writes = {{Ledger::meta_key, encode(marked)}}});
  }
  if (closing_) return plan_close();
  if (lease_ == LeaseId::none) {
    step_ = Step::grant;
    return StoreRequest{.kind = Kind::grant_lease, .ttl = settings_.lease};
  }
  // However slow the store is, a confirmation leads to a renewal, and that to a turn for other
  // work, before another confirmation is asked for.
  if (last == Step::renew && opened_ && !renewal_due_) {
    if (auto work = plan_work(moment)) return work;
  }
  const bool just_confirmed = last == Step::grant || last == Step::keep_alive;
  // One is also due when the clock has been set forward, or is trusted again.
  const bool due = moment.boot >= confirmed_at_ + settings_.lease / renewals_per_lease ||
                   (moment.trusted && deadline_ < moment.now + settings_.lease / 2);
  if (due && !just_confirmed) {
    step_ = Step::keep_alive;
    return StoreRequest{.kind = Kind::keep_alive, .lease = lease_};
  }
  if (renewal_due_ || !opened_) {
    Transaction renewal;
    if (!opened_) {
      renewal.writes.push_back({Ledger::live_key(token_), R"({"format":1})", lease_});
      if (!ledger_.has_meta()) renewal.writes.push_back({Ledger::meta_key, encode(Meta{})});
    }
    step_ = Step::renew;
    return commit(std::move(renewal), moment, false);
  }
  return plan_work(moment);
}

// A reservation counts as a commit, so that a rollback which loses it is noticed.
std::optional<StoreRequest> LeaseKeeper::plan_blocks(const Moment& moment) {
  Transaction blocks = counters_.plan(ledger_, moment.boot);
  if (blocks.reads.empty()) return std::nullopt;
  step_ = Step::reserve;
  return blocks.writes.empty() ? on_ledger(std::move(blocks))
                               : commit(std::move(blocks), moment, false);
}

std::optional<StoreRequest> LeaseKeeper::plan_work(const Moment& moment) {
  if (!work_due_) return plan_blocks(moment);
  if (Transaction tidying = plan_tidying(ledger_); !tidying.writes.empty()) {
    return on_ledger(std::move(tidying));
  }
  const bool outvoted = report_.clock_apart && report_.peers.hosts >= 3;
  if (moment.trusted && !outvoted && !report_.behind_floor) {
    Transaction claims =
        ranges_.plan_claims(ledger_, token_, moment.now, latest_worth_waiting(moment.now));
    if (!claims.writes.empty()) return commit(std::move(claims), moment, true);
  }
  work_due_ = false;
  return plan_blocks(moment);
}

StoreRequest LeaseKeeper::plan_close() {
  const std::string key = Ledger::tenure_key(closing_->token);
  const Tenure* stored = ledger_.tenure(closing_->token);
  if (stored == nullptr || !stored->open) return on_ledger({});
  Tenure closed = *stored;
  closed.open = false;
  // What the ranges inherited stays in the stream records, so this cannot undercut it.
  closed.ceiling = std::min(closed.ceiling, closing_->ceiling);
  return on_ledger({.conditions = {ledger_.unchanged(key)},
                    .writes = {{key, encode(closed)}, {Ledger::live_key(closing_->token), {}}}});
}

// Adds the write of our own tenure, which makes the transaction conditional on our still having it.
StoreRequest LeaseKeeper::commit(Transaction transaction, const Moment& moment, bool claims) {
  const Tenure* stored = ledger_.tenure(token_);
  Tenure tenure = stored != nullptr ? *stored : Tenure{memory_.host, settings_.name};
  tenure.commits = std::max(memory_.commits, ledger_.commits_of(memory_.host)) + 1;
  // Hosts in holdover do not vote on the time, or two of them could shut out a host whose clock is
  // right.
  tenure.clock = moment.trusted && !moment.in_holdover ? moment.now : UnixTime{};
  if (claims || ranges_.holds_any(ledger_, token_)) {
    tenure.ceiling = std::max(tenure.ceiling, deadline_);
  }
  const std::string key = Ledger::tenure_key(token_);
  transaction.conditions.push_back(ledger_.unchanged(key));
  transaction.writes.push_back({key, encode(tenure)});
  return on_ledger(std::move(transaction));
}

StoreRequest LeaseKeeper::on_ledger(Transaction transaction) {
  if (!transaction.writes.empty()) {
    transaction.conditions.push_back(ledger_.unchanged(Ledger::meta_key));
  }
  transaction.reads.emplace_back(Ledger::prefix);
  transaction.reads.push_back(Ledger::retired_under(memory_.host));
  return {.transaction = std::move(transaction)};
}

void LeaseKeeper::on_reply(StoreReply reply, const Moment& moment) {
  if (!reply.answered()) {
    return on_failure(std::move(reply.error), reply.outcome == Outcome::no_space, moment);
  }
  const bool done = reply.outcome == Outcome::done;
  try {
    if (step_ == Step::grant || step_ == Step::keep_alive) {
      if (done) return on_lease_confirmed(reply);
      ledger_current_ = false;
      return lose_lease(moment);
    }
    // The counters' keys sort before the ledger's.
    const auto ledger_starts = reply.records.lower_bound(Ledger::prefix);
    const Records counters(reply.records.begin(), ledger_starts);
    reply.records.erase(reply.records.begin(), ledger_starts);
    on_reading(std::move(reply.records), moment);
    if (report_.rolled_back) counters_.retry();
    counters_.settle(done, counters);
  } catch (const Error& error) {
    return on_failure(error.what(), false, moment);
  }
  if (!done) {
    retry_at_ = std::max(retry_at_, moment.boot + random_.between(0ns, retry_after_conflict));
  } else if (step_ == Step::renew) {
    renewal_due_ = false;
    ++report_.renewals;
    report_.renewed_at = confirmed_at_;
    report_.last_renewal_took = moment.boot - confirmed_at_;
    report_.time_renewing += report_.last_renewal_took;
    report_.error.clear();
    report_.out_of_space = false;
  }
}

void LeaseKeeper::on_lease_confirmed(const StoreReply& reply) {
  if (stopping_) return;
  if (step_ == Step::grant) {
    lease_ = reply.lease;
    token_ = random_token(random_);
  }
  confirmed_at_ = sent_.boot;
  renewal_due_ = true;
  // Counted from the send: the store may have restarted the lease long before its reply arrived.
  // The margin is a tenth, since the steered clock may run that much slower than the store's.
  deadline_ = sent_.trusted ? sent_.now + settings_.lease - settings_.lease / 10 : UnixTime{};
}

void LeaseKeeper::on_reading(Records records, const Moment& moment) {
  ledger_.load(std::move(records));
  ledger_current_ = true;
  work_due_ = true;

  const bool knew = std::exchange(report_.rolled_back, shows_rollback());
  counters_.set_store_reachable(!report_.rolled_back);
  if (report_.rolled_back) {
    if (!knew) counters_.void_blocks();
    report_.noticed_by = ledger_.meta().rolled_back ? ledger_.meta().noticed_by : settings_.name;
    if (ledger_.meta().rolled_back) retry_at_ = moment.boot + recovery_poll;
    if (stopping_) closing_.reset();
    return give_up_tenure(true);
  }
  const Tenure* own = ledger_.tenure(token_);
  const bool recovered = opened_ && ledger_.meta().generation != memory_.generation;
  if (recovered) {
    give_up_tenure(true);
  } else if (own == nullptr ? opened_ : !own->open || !ledger_.is_live(token_)) {
    lose_lease(moment);
  } else if (own != nullptr) {
    opened_ = true;
    memory_.token = token_;
    memory_.generation = ledger_.meta().generation;
    memory_.commits = own->commits;
    memory_.lease_ms = std::max<std::int64_t>(settings_.lease / 1ms,
                                              host_floor_ > moment.now ? memory_.lease_ms : 0);
    memory_.ceiling = std::max(host_floor_, own->ceiling);
  }
  if (closing_) {
    const Tenure* old = ledger_.tenure(closing_->token);
    if (old == nullptr || !old->open) closing_.reset();
  }

  const UnixTime latest = latest_worth_waiting(moment.now);
  report_.behind_floor = host_floor_ > latest;
  report_.peers = compare_clocks(ledger_, token_, moment.now);
  report_.clock_apart = abs(report_.peers.ahead_by) > settings_.lease + settings_.max_offset;
  ranges_.review(ledger_, latest);
  counters_.review(ledger_, memory_);

  remember(memory_);
  const bool clock_blocks =
      report_.behind_floor || (report_.clock_apart && report_.peers.hosts >= 3);
  ranges_.publish(ledger_, token_,
                  {.status = clock_blocks ? Status::clock_fault : Status::no_lease,
                   .floor = host_floor_,
                   .ceiling = opened_ ? own->ceiling : UnixTime{},
                   .resets = resets_});
}

bool LeaseKeeper::shows_rollback() const {
  if (ledger_.meta().rolled_back) return true;
  const std::uint64_t generation = ledger_.has_meta() ? ledger_.meta().generation : 0;
  return generation < memory_.generation ||
         (generation == memory_.generation && ledger_.commits_of(memory_.host) < memory_.commits);
}

void LeaseKeeper::on_failure(std::string error, bool out_of_space, const Moment& moment) {
  ledger_current_ = false;
  retry_at_ = moment.boot + random_.between(retry_after_failure / 4, retry_after_failure);
  counters_.retry();
  counters_.set_store_reachable(false);
  ++report_.failures;
  report_.error = std::move(error);
  report_.out_of_space = out_of_space;
}

void LeaseKeeper::lose_lease(const Moment& moment) {
  if (opened_) {
    ++report_.leases_lost;
    report_.lost_at = moment.boot;
  }
  give_up_tenure(true);
}

void LeaseKeeper::give_up_tenure(bool lower_ceiling) {
  if (lease_ == LeaseId::none) return;
  // The cores' time can date from an earlier tenure, before the clock was set back.
  const UnixTime last_issued = std::min(ranges_.halt(), memory_.ceiling);
  host_floor_ = std::max(host_floor_, last_issued);
  memory_.ceiling = host_floor_;
  closing_ = {std::exchange(token_, ""), lower_ceiling ? last_issued : UnixTime::max()};
  lease_ = LeaseId::none;
  opened_ = false;
  renewal_due_ = false;
}

void LeaseKeeper::remember(const HostMemory& memory) {
  if (memory == remembered_) return;
  remembered_ = {};  // a save that fails may still have replaced the file
  remember_(memory);
  remembered_ = memory;
}

void LeaseKeeper::stop() {
  stopping_ = true;
  retry_at_ = {};
  give_up_tenure(true);
  try {
    // Saved here too, so that a restart is immediate even if the store cannot be reached now.
    remember(memory_);
  } catch (const Error& error) {
    report_.error = error.what();
  }
}

std::string LeaseKeeper::accept_clock(UnixTime wall, const Moment& moment, bool dry_run) {
  if (wall >= moment.now && wall >= host_floor_) return "The cores keep their ranges.";
  if (!ledger_current_) {
    throw Error("the store cannot be read, so no range can be chosen: {}", report_.error);
  }
  if (const StreamSpec* stream = ranges_.stream_without_room(ledger_, wall)) {
    throw Error(
        "stream {} has too few free ranges whose ceilings are before {}, so ids could "
        "repeat; widen its workers, or wait for the clock to pass them",
        quote(stream->name), format_time(wall));
  }
  if (!dry_run) {
    give_up_tenure(false);
    host_floor_ = memory_.ceiling = {};
    ++resets_;
    ledger_current_ = false;
  }
  return "The cores move to ranges whose ceilings have passed. New ids may sort before older ones.";
}

// A crashed neighbour leaves a ceiling a lease ahead of its clock, which may be ahead of ours.
UnixTime LeaseKeeper::latest_worth_waiting(UnixTime now) const noexcept {
  // Our own last ceiling may have been set under a longer lease than today's.
  return now + std::max<Nanos>(settings_.lease, std::chrono::milliseconds(memory_.lease_ms)) +
         settings_.max_offset;
}

KeeperReport LeaseKeeper::report() const {
  KeeperReport report = report_;
  report.streams = ranges_.report();
  counters_.report(report.streams);
  report.host_floor = host_floor_;
  return report;
}

}  // namespace snowgun
