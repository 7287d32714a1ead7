// How long a call waits for ZooKeeper, and what is thrown when it fails.
#pragma once

#include <algorithm>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <stop_token>

#include "control/os/system_clock.h"
#include "core/base/errors.h"

namespace snowgun::zk {

class Failure : public Error {
 public:
  enum class Kind : std::uint8_t {
    no_answer,  // another server may do better
    rejected,
    over_quota,
  };

  Failure(Kind which, const std::string& message) : Error("{}", message), kind(which) {}
  Kind kind;
};

struct Patience {
  static constexpr Nanos first_prod = 100ms;

  Nanos limit;  // for each exchange with a server
  std::stop_token stop;
  Nanos longest_wait{};

  // Calls `prod`, without the lock, at ever longer intervals while it waits.
  template <class Condition>
  void wait(
      std::condition_variable_any& changed, std::unique_lock<std::mutex>& lock, Condition is_done,
      const std::function<void()>& prod = [] {}) {
    const BootTime began = boot_now();
    for (Nanos until = first_prod;; until *= 2) {
      const bool done =
          changed.wait_for(lock, stop, began + std::min(until, limit) - boot_now(), is_done);
      longest_wait = std::max(longest_wait, boot_now() - began);
      if (done) return;
      if (until >= limit || stop.stop_requested()) throw exhausted();
      lock.unlock();
      prod();
      lock.lock();
    }
  }

  [[nodiscard]] Failure exhausted() const {
    return {Failure::Kind::no_answer, stop.stop_requested()
                                          ? "the call was interrupted"
                                          : "no answer within " + describe_duration(limit)};
  }
};

}  // namespace snowgun::zk
