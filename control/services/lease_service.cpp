#include "control/services/lease_service.h"

#include <pthread.h>

#include <algorithm>
#include <utility>

#include "control/os/log.h"
#include "core/base/match.h"

namespace snowgun {
namespace {

constexpr Nanos release_patience = 3s;
constexpr Nanos longest_wait = 1s;
constexpr Nanos routine_report_interval = 100ms;

}  // namespace

LeaseService::LeaseService(LeaseKeeper keeper, ClockService& clock, Store& store,
                           const StateDir& directory)
    : clock_(clock),
      store_(store),
      directory_(directory),
      keeper_(std::move(keeper)),
      report_(std::make_shared<KeeperReport>(keeper_.report())),
      thread_([this](const std::stop_token& stop) { run(stop); }) {
  // The keeper's timers stand still in a suspend, and a mended clock needs a new ceiling.
  clock_.on_change([this] {
    const std::lock_guard lock(mutex_);
    clock_changed_ = true;
    changed_.notify_all();
  });
}

LeaseService::~LeaseService() {
  clock_.on_change({});
  thread_.request_stop();
  std::unique_lock lock(mutex_);
  // A slow store gets time for the call in flight, and for those that release the ranges.
  const Nanos patience = release_patience + 2 * report_->last_renewal_took;
  if (!changed_.wait_for(lock, patience, [&] { return released_; })) {
    out_of_patience_ = true;
    store_.interrupt();
  }
}

void LeaseService::run(const std::stop_token& stop) {
  pthread_setname_np(pthread_self(), "leases");
  for (BootTime worked_at; !stop.stop_requested();) {
    run_tasks();
    const std::optional<Wait> idle = step();
    if (!idle) {
      worked_at = boot_now();
      continue;
    }
    std::unique_lock lock(mutex_);
    if (!std::exchange(settled_, true)) changed_.notify_all();
    // Requests for blocks come in spells, so the rings are watched most closely just after work.
    const Nanos limit = keeper_.has_counters()
                            ? std::clamp<Nanos>((boot_now() - worked_at) / 8, 200us, 5ms)
                            : longest_wait;
    const Nanos wait = std::clamp<Nanos>(idle->until - boot_now(), 0ns, limit);
    changed_.wait_for(lock, stop, wait, [&] { return !calls_.empty() || clock_changed_; });
    clock_changed_ = false;
  }
  release();
  const std::lock_guard lock(mutex_);
  released_ = true;
  changed_.notify_all();
}

std::optional<Wait> LeaseService::step() {
  std::optional<Wait> idle;
  do {
    match(
        keeper_.next_action(clock_.moment()),
        [&](const StoreRequest& request) {
          StoreReply reply = store_.execute(request);
          keeper_.on_reply(std::move(reply), clock_.moment());
        },
        [&](const SaveMemory& action) { save(action.memory); },
        [&](PublishPermits) { keeper_.publish_permits(); }, [&](Wait wait) { idle = wait; });
  } while (keeper_.is_mid_step());
  const bool was_idle = std::exchange(reported_idle_, idle.has_value());
  report_owed_ |= !idle || !was_idle;
  // A report takes longer the more streams there are, and refills should not.
  if (report_owed_ &&
      (!keeper_.is_at_routine_work() || boot_now() >= reported_at_ + routine_report_interval))
    publish_report();
  return idle;
}

void LeaseService::save(const HostMemory& memory) {
  try {
    directory_.write_memory(memory);
  } catch (const Error& error) {
    return keeper_.on_save_failed(error.what(), clock_.moment());
  }
  keeper_.on_saved();
}

void LeaseService::publish_report() {
  report_owed_ = false;
  reported_at_ = boot_now();
  auto report = std::make_shared<const KeeperReport>(keeper_.report());
  const std::lock_guard lock(mutex_);
  report_.swap(report);
}

void LeaseService::run_tasks() {
  std::unique_lock lock(mutex_);
  for (Call* call : std::exchange(calls_, {})) {
    lock.unlock();
    try {
      call->text = call->task(keeper_, store_);
      publish_report();
    } catch (...) {
      call->error = std::current_exception();
    }
    lock.lock();
    call->done = true;
    settled_ = false;
    changed_.notify_all();
  }
}

void LeaseService::release() {
  keeper_.stop_after_cores(clock_.moment());
  while (!keeper_.stopped()) {
    if (step()) std::this_thread::sleep_for(10ms);
    if (out_of_patience_ && !keeper_.stopped()) {
      log(LogLevel::warning, "the ranges were not released, and stay held until the lease ends: {}",
          keeper_.report().error);
      return;
    }
  }
}

void LeaseService::wait_until_settled(Nanos limit) {
  std::unique_lock lock(mutex_);
  changed_.wait_for(lock, limit, [&] { return settled_; });
}

std::string LeaseService::call(const Task& task) {
  std::unique_lock lock(mutex_);
  Call waiting{task};
  calls_.push_back(&waiting);
  changed_.notify_all();
  changed_.wait(lock, [&] { return waiting.done; });
  if (waiting.error) std::rethrow_exception(waiting.error);
  return std::move(waiting.text);
}

std::shared_ptr<const KeeperReport> LeaseService::report() const {
  const std::lock_guard lock(mutex_);
  return report_;
}

HostMemory LeaseService::memory() {
  HostMemory memory;
  call([&](LeaseKeeper& keeper, Store&) {
    memory = keeper.memory();
    return "";
  });
  return memory;
}

StoreReply LentStore::execute(const StoreRequest& request) {
  StoreReply reply;
  leases_.call([&](LeaseKeeper& keeper, Store& store) {
    reply = store.execute(request);
    if (!request.transaction.writes.empty()) keeper.expect_change();
    return "";
  });
  return reply;
}

}  // namespace snowgun
