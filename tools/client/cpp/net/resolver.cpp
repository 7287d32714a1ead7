#include "tools/client/cpp/net/resolver.h"

#include <atomic>
#include <condition_variable>
#include <mutex>

#include "control/os/doorbell.h"
#include "core/base/times.h"
#include "tools/client/cpp/net/threads.h"

namespace snowgun {

struct Resolver::Shared {
  enum class Phase : std::uint8_t { resting, resolving, stopped };

  void run(ServerNames names) {
    constexpr int seconds_between_lookups = 10;
    std::unique_lock lock(mutex);
    for (int second = 1; !stop.wait_for(lock, 1s, [&] { return phase == Phase::stopped; });
         ++second) {
      if (second < seconds_between_lookups && !hurried && names.all_resolve()) continue;
      second = 0;
      phase = Phase::resolving;
      lock.unlock();
      const bool changed = names.resolve_again();
      lock.lock();
      if (phase == Phase::stopped) return;
      phase = Phase::resting;
      if (!changed) continue;
      change = names;
      wakeup.ring();
    }
  }

  std::mutex mutex;
  std::condition_variable stop;
  Phase phase = Phase::resting;
  std::optional<ServerNames> change;
  std::atomic<bool> hurried = false;
  Doorbell wakeup;
};

Resolver::Resolver(ServerNames names) : shared_(std::make_shared<Shared>()) {
  if (!names.can_change()) return;
  thread_ = start_thread("snowgun-names",
                         [shared = shared_, first = std::move(names)] { shared->run(first); });
}

Resolver::~Resolver() {
  if (!thread_.joinable()) return;
  std::unique_lock lock(shared_->mutex);
  const Shared::Phase before = std::exchange(shared_->phase, Shared::Phase::stopped);
  lock.unlock();
  shared_->stop.notify_one();
  before == Shared::Phase::resolving ? thread_.detach() : thread_.join();
}

int Resolver::fd() const noexcept { return shared_->wakeup.fd(); }

std::optional<ServerNames> Resolver::take_change() {
  const std::lock_guard lock(shared_->mutex);
  if (shared_->change) shared_->wakeup.clear();
  return std::exchange(shared_->change, std::nullopt);
}

void Resolver::hurry(bool on) noexcept { shared_->hurried = on; }

}  // namespace snowgun
