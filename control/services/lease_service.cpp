#include "control/services/lease_service.h"

#include <pthread.h>

#include <algorithm>
#include <future>
#include <utility>

#include "control/os/log.h"
#include "control/services/stopping.h"
#include "core/base/match.h"
#include "core/base/text.h"

namespace snowgun {
namespace {

constexpr Nanos release_patience = 3s;
constexpr Nanos longest_wait = 1s;
constexpr Nanos longest_wait_in_call = 100ms;  // nothing can wake it then
constexpr Nanos time_to_wake = 1ms;
constexpr Nanos routine_report_interval = 100ms;
constexpr Nanos time_between_idle_reports = 5s;
constexpr Nanos longest_step = longest_wait + 4s;
constexpr Nanos command_patience = 15s;

void log_range_event(const RangeEvent& event) {
  const char* verb = event.kind == RangeEvent::Kind::claimed ? "claimed" : "released";
  log_line(LogLevel::info,
           fmt::format("{} workers {} of stream {} on core {}", verb, event.range.text(),
                       event.stream, event.core),
           {{"event", fmt::format("range_{}", verb)},
            {"stream", event.stream},
            {"workers", event.range.text()},
            {"core", std::to_string(event.core)}});
}

void log_raisings(const KeeperStats& before, const KeeperStats& now) {
  for (const auto& [key, last] : now.raised_past) {
    const auto known = before.raised_past.find(key);
    if (known != before.raised_past.end() && known->second == last) continue;
    log(LogLevel::warning,
        "stream {}: the recovered store had lost values that this host reserved, so it goes on "
        "above {}, for every tenant; if that is its max, raise the max",
        printable(key), last);
  }
}

}  // namespace

LeaseService::LeaseService(LeaseKeeper keeper, ClockService& clock, Store& store,
                           const StateDir& directory, Idle cores,
                           std::function<std::string()> right_trouble)
    : clock_(clock),
      store_(store),
      directory_(directory),
      cores_ring_(cores == Idle::sleep),
      right_trouble_(std::move(right_trouble)),
      keeper_(std::move(keeper)),
      heartbeat_("leases", longest_step),
      report_(std::make_shared<KeeperReport>(keeper_.report())),
      thread_([this](const std::stop_token& stop) { run(stop); }) {
  // The keeper's timers stand still in a suspend, and a mended clock needs a new ceiling.
  clock_.on_change([this] { bell_.ring(); });
}

LeaseService::~LeaseService() {
  clock_.on_change({});
  thread_.request_stop();
  bell_.ring();
  wait_or_interrupt([&] { return released_; });
}

void LeaseService::end_calls() {
  takes_calls_ = false;
  changed_.notify_all();
  wait_or_interrupt([&] { return !is_awaited_; });
}

void LeaseService::wait_or_interrupt(const std::function<bool()>& is_done) {
  std::unique_lock lock(mutex_);
  // A slow store gets time for the call in flight, and for those that release the ranges.
  const Nanos patience = release_patience + 2 * report_->last_renewal_took;
  if (!changed_.wait_for(lock, patience, is_done)) {
    out_of_patience_ = true;
    store_.interrupt();
  }
}

void LeaseService::run(const std::stop_token& stop) {
  pthread_setname_np(pthread_self(), "leases");
  keeper_.on_range_event([this](const RangeEvent& event) { unlogged_.push_back(event); });
  while (!stop.stop_requested()) {
    run_tasks();
    const std::optional<Wait> idle = step();
    if (!idle) continue;
    if (const std::lock_guard lock(mutex_); !std::exchange(settled_, true)) changed_.notify_all();
    bell_.wait_for(time_to_wait(*idle, cores_ring_));
    if (cores_ring_) keeper_.note_no_request_before(boot_now() - time_to_wake);
  }
  release();
  const std::lock_guard lock(mutex_);
  released_ = true;
  changed_.notify_all();
}

// A shared store's calls have timeouts of their own: a sixth of a lease, three for each of 16
// servers. This is only for one that outlives them all.
Nanos LeaseService::time_for_store() const noexcept { return 8 * lease_ + 1min; }

void LeaseService::beat_before(Activity activity) noexcept {
  const Nanos for_disk = std::clamp<Nanos>(lease_ / 2, 4s, command_patience);
  heartbeat_.beat(activity == Activity::running            ? longest_step
                  : activity == Activity::waiting_for_disk ? for_disk
                                                           : time_for_store(),
                  activity);
}

std::optional<Stall> LeaseService::lasting_stall() const noexcept {
  const auto stall = heartbeat_.stall();
  const bool may_be_busy =
      stall && stall->activity == Activity::running && stall->length < command_patience;
  return may_be_busy ? std::nullopt : stall;
}

// Requests for blocks come in spells, so the rings are watched most closely just after work.
Nanos LeaseService::time_to_wait(const Wait& wait, bool hears_cores) const {
  const BootTime now = boot_now();
  const Nanos limit = keeper_.has_counters() ? std::clamp<Nanos>((now - worked_at_) / 8, 200us,
                                                                 hears_cores ? 250ms : 5ms)
                                             : longest_wait;
  return std::clamp<Nanos>(wait.until - now, 0ns, limit);
}

StoreReply LeaseService::call_store(const StoreRequest& request) {
  beat_before(store_activity_);
  if (keeper_.has_local_store()) return store_.execute(request);
  auto reply = std::async(std::launch::async | std::launch::deferred,
                          [&] { return store_.execute(request); });
  const BootTime sent_at = boot_now();
  for (Nanos wait = time_to_wait({sent_at + longest_wait_in_call}, false);
       reply.wait_for(wait) == std::future_status::timeout;) {
    const std::optional<Wait> idle = carry_out(keeper_.action_meanwhile(clock_.moment()));
    report_owed_ |= !idle;
    if (idle && report_owed_ && boot_now() >= reported_at_ + routine_report_interval)
      publish_report();
    // A call that outlives all its timeouts is still a stall.
    if (!idle) heartbeat_.beat(time_for_store() - (boot_now() - sent_at), store_activity_);
    wait = idle ? std::min(time_to_wait(*idle, false), longest_wait_in_call) : 0ns;
  }
  return reply.get();
}

std::optional<Wait> LeaseService::carry_out(const KeeperAction& action) {
  std::optional<Wait> idle;
  match(
      action,
      [&](const StoreRequest& request) {
        StoreReply reply = call_store(request);
        beat_before(Activity::running);
        keeper_.on_reply(std::move(reply), clock_.moment());
      },
      [&](const SaveState& wanted) {
        beat_before(Activity::waiting_for_disk);
        save(wanted.host_state);
        beat_before(Activity::running);
      },
      [&](PublishPermits) { keeper_.publish_permits(); }, [&](Wait wait) { idle = wait; });
  if (!idle) worked_at_ = boot_now();
  return idle;
}

std::optional<Wait> LeaseService::step() {
  std::optional<Wait> idle;
  do {
    beat_before(Activity::running);
    idle = carry_out(keeper_.next_action(clock_.moment()));
  } while (keeper_.is_mid_step());
  // Only now, so that the log delays no permit, and no host that waits for the turn.
  if (!unlogged_.empty() && (idle || !keeper_.is_claiming()))
    std::ranges::for_each(std::exchange(unlogged_, {}), log_range_event);
  const bool was_idle = std::exchange(reported_idle_, idle.has_value());
  // How long the reserves will last changes with time alone.
  report_owed_ |= !idle || !was_idle || boot_now() >= reported_at_ + time_between_idle_reports;
  // A report takes longer the more streams there are, and refills should not.
  if (report_owed_ &&
      (!keeper_.is_at_routine_work() || boot_now() >= reported_at_ + routine_report_interval))
    publish_report();
  return idle;
}

void LeaseService::save(const HostState& host_state) {
  try {
    // A file store would stop on a full disk all the same.
    if (keeper_.has_local_store()) {
      directory_.write_host_state(host_state);
    } else {
      full_disk_ = directory_.write_host_state_with_spare(host_state).value_or("");
    }
  } catch (const Error& error) {
    const auto* of_file = dynamic_cast<const FileError*>(&error);
    if (!keeper_.has_local_store())
      full_disk_ = of_file != nullptr && of_file->out_of_space() ? error.what() : "";
    return keeper_.on_save_failed(error.what(), clock_.moment());
  }
  keeper_.on_saved();
}

void LeaseService::publish_report() {
  report_owed_ = false;
  reported_at_ = boot_now();
  KeeperReport latest = keeper_.report();
  latest.full_disk = full_disk_;
  latest.right_trouble = right_trouble_();
  log_raisings(*report_, latest);
  auto report = std::make_shared<const KeeperReport>(std::move(latest));
  const std::lock_guard lock(mutex_);
  report_.swap(report);
}

void LeaseService::run_tasks() {
  std::unique_lock lock(mutex_);
  for (std::size_t left = calls_.size(); left > 0 && has_call(); --left) {
    const std::shared_ptr<Call> call = std::move(calls_.front());
    calls_.pop_front();
    is_awaited_ = call->on_stall == OnStall::withdraw_if_waiting;
    lock.unlock();
    beat_before(store_activity_);
    try {
      call->text = call->task(keeper_, store_);
      publish_report();
    } catch (...) {
      call->error = std::current_exception();
    }
    lock.lock();
    call->done = true;
    is_awaited_ = false;
    settled_ = false;
    changed_.notify_all();
  }
}

void LeaseService::release() {
  keeper_.stop_after_cores();
  while (!keeper_.stopped()) {
    if (step()) std::this_thread::sleep_for(10ms);
    if (out_of_patience_ && !keeper_.stopped()) {
      log(LogLevel::warning,
          "the store could not be told, so this host keeps its ranges for its next start: {}",
          keeper_.report().error);
      return;
    }
  }
}

void LeaseService::wait_until_settled(Nanos limit) {
  std::unique_lock lock(mutex_);
  changed_.wait_for(lock, limit, [&] { return settled_ || !takes_calls_; });
}

std::string LeaseService::call(Task task) {
  return wait_for(std::make_shared<Call>(Call{std::move(task)}));
}

void LeaseService::insist_on(Task task) {
  wait_for(std::make_shared<Call>(Call{std::move(task), OnStall::leave_queued}));
}

StoreReply LeaseService::execute(const StoreRequest& request) {
  const auto reply = std::make_shared<StoreReply>();
  Task task = [this, request, reply](LeaseKeeper& keeper, Store&) {
    *reply = call_store(request);
    if (!request.transaction.writes.empty()) keeper.expect_change();
    return "";
  };
  const OnStall on_stall =
      request.transaction.writes.empty() ? OnStall::abandon_read : OnStall::abandon_write;
  wait_for(std::make_shared<Call>(Call{std::move(task), on_stall}));
  return std::move(*reply);
}

std::string LeaseService::wait_for(const std::shared_ptr<Call>& call) {
  std::unique_lock lock(mutex_);
  calls_.push_back(call);
  bell_.ring();
  // One check is not enough: the whole process may just have been paused.
  for (bool seemed_stuck = false; !changed_.wait_for(lock, 250ms, [&] { return call->done; });) {
    const auto stall = lasting_stall();
    const bool is_stuck = std::exchange(seemed_stuck, stall.has_value()) && stall;
    if (!is_stuck && takes_calls_) continue;
    const std::string why = stall ? stall->text() : cut_short_by_stop;
    if (call->on_stall == OnStall::leave_queued) return "";
    if (std::erase(calls_, call) > 0 || call->on_stall == OnStall::abandon_read)
      throw Error("{}", why);
    if (call->on_stall == OnStall::abandon_write)
      throw Error("{}; the change may yet be made", why);
  }
  // Both are taken out, so that the other thread never frees them.
  if (call->error) std::rethrow_exception(std::exchange(call->error, {}));
  return std::move(call->text);
}

std::shared_ptr<const KeeperReport> LeaseService::report() const {
  const std::lock_guard lock(mutex_);
  return report_;
}

HostState LeaseService::host_state() {
  HostState host_state;
  call([&](LeaseKeeper& keeper, Store&) {
    host_state = keeper.host_state();
    return "";
  });
  return host_state;
}

}  // namespace snowgun
