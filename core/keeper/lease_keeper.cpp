#include "core/keeper/lease_keeper.h"

#include <algorithm>
#include <utility>

#include "core/base/errors.h"
#include "core/store/turn.h"

namespace snowgun {
namespace {

constexpr Nanos retry_after_failure = 200ms;
constexpr Nanos retry_after_conflict = 10ms;
constexpr Nanos time_to_give_back = 1s;

}  // namespace

LeaseKeeper::LeaseKeeper(KeeperSettings settings, const CoreLinks& links, HostState host_state)
    : host_(std::make_unique<KeeperContext>(std::move(settings), links, std::move(host_state))) {
  for (const DutyRow& row : duty_table()) duties_.push_back({row, row.make(*host_)});
}

KeeperAction LeaseKeeper::next_action(const Moment& moment) {
  KeeperContext& host = *host_;
  host.behind_floor = host.state.floor() > host.latest_worth_waiting(moment.now);
  if (host.ranges.has_unpublished()) return PublishPermits{};
  if (unsaved_) return SaveState{host.state.begin_save()};
  if (moment.boot < retry_at_ || host.tenure.is<Stopped>()) return Wait{retry_at_};
  if (is_late_save_due(moment)) return SaveState{host.state.begin_save()};
  if (host.view.is_stale())
    return send(nullptr, StoreCall::of({.reads = {Ledger::turn_key}}), moment);
  if (host.view.is_behind() && host.tenure.is<Unleased, Opening, Serving>())
    return send(nullptr, StoreCall::of(host.view.catch_up()), moment);
  auto request = ask_duties(moment);
  // A duty that is due may have given way to the others, which wanted nothing.
  if (!request && next_ask() <= moment.boot) request = ask_duties(moment);
  if (request) return std::move(*request);
  if (unsaved_since_) return SaveState{host.state.begin_save()};
  return Wait{std::min(next_ask(), moment.boot + settings().lease)};
}

// A late save waits for an idle moment. If none comes in a lease, it follows a renewal.
bool LeaseKeeper::is_late_save_due(const Moment& moment) {
  return unsaved_since_ && moment.boot - *unsaved_since_ >= settings().lease &&
         host_->tenure.is<Serving>() && host_->lease().gives_way();
}

std::optional<StoreRequest> LeaseKeeper::ask_duties(const Moment& moment) {
  for (Slot& slot : duties_) {
    const bool is_due =
        slot.row.asked == Asked::always || slot.has_news || slot.ask_again_at <= moment.boot;
    if (!is_due || !applies(slot)) continue;
    DutyStep step{moment, slot.has_news};
    if (auto call = slot.duty->plan(step)) return send(slot.duty.get(), std::move(*call), moment);
    slot.has_news = false;
    slot.ask_again_at = step.ask_again_at;
  }
  return std::nullopt;
}

BootTime LeaseKeeper::next_ask() const noexcept {
  BootTime next = BootTime::max();
  for (const Slot& slot : duties_) {
    if (applies(slot)) next = std::min(next, slot.ask_again_at);
  }
  return next;
}

StoreRequest LeaseKeeper::send(Duty* duty, StoreCall call, const Moment& moment) {
  call_ = {duty, call.request.kind == StoreRequest::Kind::transact, call.is_routine, moment};
  if (call_.is_transaction) host_->prepare(call.request.transaction, call.peers, moment.boot);
  return std::move(call.request);
}

void LeaseKeeper::on_reply(StoreReply reply, const Moment& moment) {
  if (!reply.answered()) {
    if (call_.is_transaction) host_->view.on_failure();
    return on_failure(std::move(reply.error), reply.outcome == StoreReply::Outcome::no_space,
                      moment);
  }
  if (call_.is_transaction && !take_reading(reply, moment)) return;
  CallReply answer{reply.outcome == StoreReply::Outcome::done, reply.lease,
                   std::move(reply.records), call_.sent, moment.boot};
  if (call_.duty != nullptr) call_.duty->on_reply(answer);
  if (!call_.is_transaction) {
    if (!answer.done) host_->view.mark_stale();
    return;
  }
  if (!call_.is_routine) host_->review(moment);
  apply_once_saved(std::move(answer));
}

// False if the host cannot act on it.
bool LeaseKeeper::take_reading(StoreReply& reply, const Moment& moment) {
  KeeperContext& host = *host_;
  const bool is_routine = std::exchange(call_.is_routine, false);
  const bool done = reply.outcome == StoreReply::Outcome::done;
  const std::uint64_t generation = host.ledger().meta().generation;
  bool has_changes = false;
  try {
    has_changes = host.view.take(done, reply.records, moment.boot);
  } catch (const Error& error) {
    host.view.read_every_stream();
    on_failure(error.what(), false, moment);
    return false;
  }
  host.last_call = LastCall::of(call_.sent.boot, moment, reply.clock);
  // A routine call's duty knows better how long to wait.
  if (!done && !is_routine)
    retry_at_ = moment.boot + host.random.between(0ns, retry_after_conflict);
  const bool is_member = host.follow_reading(generation, moment);
  call_.is_routine = is_routine && is_member && !has_changes && host.tenure.is<Serving>() &&
                     !host.view.is_behind();
  for (Slot& slot : duties_) slot.has_news |= !call_.is_routine;
  return is_member;
}

void LeaseKeeper::apply_once_saved(CallReply reply) {
  if (host_->state.is_saved()) return apply(reply);
  if (has_local_store() && host_->tenure.is<Serving>() && host_->state.lacks_only_commits()) {
    unsaved_since_ = unsaved_since_.value_or(reply.received_at);
    return apply(reply);
  }
  unsaved_ = std::move(reply);
}

void LeaseKeeper::apply(const CallReply& reply) {
  if (!call_.is_routine) host_->assign_permits();
  if (call_.duty != nullptr) call_.duty->on_saved(reply);
}

void LeaseKeeper::on_saved() {
  host_->state.finish_save();
  unsaved_since_.reset();
  if (unsaved_ && host_->state.is_saved()) apply(*std::exchange(unsaved_, std::nullopt));
}

void LeaseKeeper::on_save_failed(std::string error, const Moment& moment) {
  unsaved_.reset();
  unsaved_since_.reset();
  if (!host_->tenure.is<Stopping, Stopped>()) return on_failure(std::move(error), false, moment);
  // Nothing more will be issued, so a bad disk need not keep the ranges from being released.
  host_->stats.error = std::move(error);
}

void LeaseKeeper::on_failure(std::string error, bool out_of_space, const Moment& moment) {
  call_.is_routine = false;
  retry_at_ = moment.boot + host_->random.between(retry_after_failure / 4, retry_after_failure);
  host_->view.mark_stale();
  host_->counters.set_store_reachable(false);
  ++host_->stats.failures;
  host_->stats.error = std::move(error);
  host_->stats.out_of_space = out_of_space;
}

bool LeaseKeeper::is_claiming() const {
  return host_->tenure.is<Serving>() && Turn::is_held_by(host_->ledger(), host_state().token);
}

void LeaseKeeper::change_stream(const std::string& known_as, const StreamSpec& spec) {
  host_->change_stream(known_as, spec);
  expect_change();
}

void LeaseKeeper::expect_change() noexcept {
  host_->view.mark_stale();
  retry_at_ = {};
}

void LeaseKeeper::adopt(HostState host_state) {
  host_->tenure.on_move();
  host_->state = StateTracker(std::move(host_state), host_->random);
  host_->view.read_every_stream();
  expect_change();
}

void LeaseKeeper::begin_stopping(BootTime gives_back_until) {
  host_->tenure.stop(gives_back_until);
  host_->counters.void_blocks();
  retry_at_ = {};
  // Saved first, so that a restart is immediate even if the store cannot be reached now.
  if (unsaved_ || host_->state.is_saved()) return;
  call_ = {};
  unsaved_.emplace(CallReply{});
}

void LeaseKeeper::stop_after_cores(const Moment& moment) {
  if (!host_->tenure.is<Serving>() || unsaved_) return stop();
  host_->counters.collect_unused();
  begin_stopping(moment.boot + time_to_give_back);
}

}  // namespace snowgun
