// While it lives, a fork waits for its mutex, so that the child finds nothing half changed. The
// mutex must be in memory that the child finds zeroed.
#pragma once

#include <pthread.h>

#include <mutex>
#include <set>

#include "core/base/errors.h"

namespace snowgun {

class ForkGuard {
 public:
  explicit ForkGuard(std::mutex& guarded) : guarded_(guarded) {
    if (error_ != 0) throw Error("cannot prepare for a fork: {}", error_text(error_));
    const std::lock_guard lock(mutex_);
    all().insert(&guarded_);
  }
  ForkGuard(const ForkGuard&) = delete;
  ForkGuard& operator=(const ForkGuard&) = delete;
  ~ForkGuard() {
    const std::lock_guard lock(mutex_);
    all().erase(&guarded_);
  }

 private:
  static void lock_all() {
    mutex_.lock();
    for (std::mutex* each : all()) each->lock();
  }
  static void unlock_all() {
    for (std::mutex* each : all()) each->unlock();
    mutex_.unlock();
  }
  // Never destroyed, since a static Client may outlive it.
  static std::set<std::mutex*>& all() {
    static auto* const mutexes = new std::set<std::mutex*>;
    return *mutexes;
  }

  static inline std::mutex mutex_;
  // At load, so that ours prepare last. An application's own handler may wait for a lock that
  // another thread holds while it takes ids.
  static inline const int error_ = pthread_atfork(lock_all, unlock_all, [] { mutex_.unlock(); });

  std::mutex& guarded_;
};

}  // namespace snowgun
