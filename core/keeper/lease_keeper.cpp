#include "core/keeper/lease_keeper.h"

#include <algorithm>
#include <utility>

#include "core/base/errors.h"
#include "core/store/turn.h"

namespace snowgun {
namespace {

constexpr Nanos retry_after_failure = 200ms;
constexpr Nanos retry_after_conflict = 10ms;
constexpr Nanos wait_for_first_answer = 300ms;

}  // namespace

LeaseKeeper::LeaseKeeper(KeeperSettings settings, const CoreLinks& links, HostState host_state,
                         RightKeeper right)
    : host_(std::make_unique<KeeperContext>(std::move(settings), links, std::move(host_state),
                                            std::move(right))) {
  for (const DutyRow& row : duty_table()) duties_.push_back({row, row.make(*host_)});
}

KeeperAction LeaseKeeper::next_action(const Moment& moment) {
  auto own = own_action(moment);
  return with_right_saved(own ? std::move(*own) : choose_action(moment));
}

KeeperAction LeaseKeeper::action_meanwhile(const Moment& moment) {
  return with_right_saved(own_action(moment).value_or(Wait{BootTime::max()}));
}

KeeperAction LeaseKeeper::with_right_saved(KeeperAction action) {
  host_->right.save(*host_);
  if (auto* wait = std::get_if<Wait>(&action))
    wait->until = std::min(wait->until, next_own_action(moment_));
  return action;
}

// What needs no store.
std::optional<KeeperAction> LeaseKeeper::own_action(const Moment& moment) {
  KeeperContext& host = *host_;
  moment_ = moment;
  host.behind_floor = host.state.floor() > host.latest_worth_waiting(moment.now);
  if (!began_at_) began_at_ = moment.boot;
  if (host.stats.failures > 0 || moment.boot >= *began_at_ + wait_for_first_answer)
    host.awaits_first_answer = false;
  if (moment.boot >= host.awaits_room_until) {
    host.awaits_room_until = BootTime::max();
    owes_permits_ |= host.ranges.stop_awaiting_room() && host.may_issue();
  }
  if (!unsaved_ && !is_mid_step()) {
    if (!host.tenure.is<Stopping, Stopped>())
      host.counters.supply(moment.boot, host.last_call.took, host.may_issue());
    if (moment.boot >= save_again_at_ &&
        (owes_permits_ || host.mark_due_at(moment) <= moment.boot)) {
      if (!std::exchange(owes_permits_, true)) host.move_mark(moment);
      if (!host.state.is_saved()) return SaveState{host.state.begin_save()};
      owes_permits_ = false;
      host.assign_permits(moment);
    }
  }
  if (host.ranges.has_unpublished() || host.counters.is_handing_over()) return PublishPermits{};
  if (unsaved_) return SaveState{host.state.begin_save()};
  return std::nullopt;
}

BootTime LeaseKeeper::next_own_action(const Moment& moment) const noexcept {
  if (host_->awaits_first_answer) return *began_at_ + wait_for_first_answer;
  return std::min(
      host_->awaits_room_until,
      std::max(save_again_at_, owes_permits_ ? moment.boot : host_->mark_due_at(moment)));
}

KeeperAction LeaseKeeper::choose_action(const Moment& moment) {
  KeeperContext& host = *host_;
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
  call_.only_reads = call_.is_transaction && call.request.transaction.writes.empty();
  if (call_.is_transaction) host_->prepare(call.request.transaction, call.peers, moment.boot);
  return std::move(call.request);
}

void LeaseKeeper::on_reply(StoreReply reply, const Moment& moment) {
  moment_ = moment;
  if (!call_.only_reads && (call_.is_transaction || !reply.answered()))
    host_->cannot_write = !reply.answered();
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
  const bool is_member = host.follow_reading(moment);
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
  if (!call_.is_routine) host_->assign_permits(moment_);
  if (call_.duty != nullptr) call_.duty->on_saved(reply);
}

void LeaseKeeper::on_saved() {
  host_->state.finish_save();
  unsaved_since_.reset();
  if (unsaved_ && host_->state.is_saved()) apply(*std::exchange(unsaved_, std::nullopt));
}

void LeaseKeeper::on_save_failed(std::string error, const Moment& moment) {
  const bool ends_call = std::exchange(unsaved_, std::nullopt).has_value();
  unsaved_since_.reset();
  save_again_at_ = moment.boot + retry_after_failure;
  owes_permits_ = !host_->tenure.is<Stopping, Stopped>();
  if (owes_permits_ && ends_call) return on_failure(std::move(error), false, moment);
  // A bad disk need not keep the ranges from being released, or the store from being tried.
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
  host_->give_up();
  host_->tenure.on_move();
  host_->state = StateTracker(std::move(host_state), host_->random);
  host_->view.read_every_stream();
  expect_change();
}

void LeaseKeeper::begin_stopping(bool gives_back) {
  host_->halt();
  // What it held can be shown only by this process: an operator may take a stopped one for dead.
  if (host_->tenure.is<RolledBack>()) {
    host_->give_up();
  } else {
    host_->view.mark_stale();  // nothing is released until the store has answered
  }
  host_->tenure.stop(gives_back);
  owes_permits_ = false;
  retry_at_ = {};
  // Saved first, so that a restart is immediate even if the store cannot be reached now.
  if (unsaved_ || host_->state.is_saved()) return;
  call_ = {};
  unsaved_.emplace(CallReply{});
}

void LeaseKeeper::stop_after_cores() {
  const bool gives_back = host_->tenure.is<Serving>() && !unsaved_;
  if (host_->may_issue() && !is_mid_step()) host_->counters.collect_unused();
  begin_stopping(gives_back);
}

}  // namespace snowgun
