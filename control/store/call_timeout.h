// How long to wait for a shared store. It starts short, so that a dead server costs little, and
// grows while calls run out of time, so that a store which is only slow still gets to answer.
#pragma once

#include <algorithm>

#include "core/base/times.h"

namespace snowgun {

class CallTimeout {
 public:
  explicit CallTimeout(Nanos longest) noexcept
      : shortest_(std::min<Nanos>(longest, 2s)), longest_(longest), next_(shortest_) {}

  [[nodiscard]] Nanos next() const noexcept { return next_; }

  void note(Nanos took, bool answered) noexcept {
    // A call that was refused at once says nothing of the store's speed.
    if (!answered && took < next_ / 2) return;
    const Nanos wanted = answered ? std::max(3 * took, next_ - next_ / 8) : 2 * next_;
    next_ = std::clamp(wanted, shortest_, longest_);
  }

 private:
  Nanos shortest_;
  Nanos longest_;
  Nanos next_;
};

}  // namespace snowgun
