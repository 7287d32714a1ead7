#include "control/services/lease_service.h"

#include <pthread.h>

#include <algorithm>
#include <utility>

#include "control/os/log.h"
#include "core/base/match.h"

namespace snowgun {
namespace {

constexpr Nanos release_patience = 3s;
constexpr Nanos longest_wait = 100ms;  // the keeper also has to notice a suspend, or a mended clock

}  // namespace

LeaseService::LeaseService(LeaseKeeper keeper, const ClockService& clock, Store& store,
                           const StateDir& directory)
    : clock_(clock),
      store_(store),
      directory_(directory),
      keeper_(std::move(keeper)),
      report_(std::make_shared<KeeperReport>(keeper_.report())),
      thread_([this](const std::stop_token& stop) { run(stop); }) {}

LeaseService::~LeaseService() {
  thread_ = {};
  release();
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
    changed_.wait_for(lock, stop, wait, [&] { return !tasks_.empty(); });
  }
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
  if (!idle || !was_idle) publish_report();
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
  auto report = std::make_shared<const KeeperReport>(keeper_.report());
  const std::lock_guard lock(mutex_);
  report_.swap(report);
}

void LeaseService::run_tasks() {
  std::unique_lock lock(mutex_);
  auto tasks = std::exchange(tasks_, {});
  lock.unlock();
  for (auto& task : tasks) task();
}

void LeaseService::release() {
  keeper_.stop();
  for (const BootTime limit = boot_now() + release_patience; !keeper_.stopped();) {
    if (boot_now() > limit) {
      log(LogLevel::warning, "the ranges were not released, and stay held until the lease ends: {}",
          keeper_.report().error);
      return;
    }
    if (step()) std::this_thread::sleep_for(10ms);
  }
}

void LeaseService::wait_until_settled(Nanos limit) {
  std::unique_lock lock(mutex_);
  changed_.wait_for(lock, limit, [&] { return settled_; });
}

std::string LeaseService::call(const Task& task) {
  std::unique_lock lock(mutex_);
  const auto run_and_report = [&] {
    std::string text = task(keeper_, store_);
    publish_report();
    return text;
  };
  auto result = tasks_.emplace_back(run_and_report).get_future();
  changed_.notify_all();
  lock.unlock();
  return result.get();
}

std::shared_ptr<const KeeperReport> LeaseService::report() const {
  const std::lock_guard lock(mutex_);
  return report_;
}

}  // namespace snowgun
