// What a client reads from the machine's clocks, beside the time that its sessions are told.
#pragma once

#include <snowgun/session.h>

#include <ctime>
#include <utility>

#include "core/base/times.h"

namespace snowgun {

// The coarse clock is much cheaper than the fine one, and at most this far behind it.
inline constexpr Nanos coarse_lag = 10ms;

inline TimePoint coarse_now() noexcept {
  timespec now;
  clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
  return TimePoint(std::chrono::seconds(now.tv_sec) + Nanos(now.tv_nsec));
}

// How far the wall clock is from the monotonic one. That jumps when a machine wakes, or a snapshot
// is restored. Held ids may then be of any age, and another copy of the process may hold them too.
class WallOffset {
 public:
  // A process that is paused between two readings must not take that for a jump.
  static WallOffset now() noexcept {
    WallOffset offset;
    for (int tries = 0; tries < most_tries; ++tries) {
      const TimePoint before = std::chrono::steady_clock::now();
      offset.span_ =
          std::chrono::system_clock::now().time_since_epoch() - before.time_since_epoch();
      if (std::chrono::steady_clock::now() - before < least_jump / 4) break;
    }
    return offset;
  }

  [[nodiscard]] bool has_jumped() const noexcept { return is_far_from(now()); }
  // True if it has jumped since the last update.
  bool update() noexcept {
    const WallOffset before = std::exchange(*this, now());
    return is_far_from(before);
  }

 private:
  // A shorter sleep fits in what `snowgun advance` waits beyond the default max_age.
  static constexpr Nanos least_jump = 100ms;
  static constexpr int most_tries = 4;

  [[nodiscard]] bool is_far_from(WallOffset other) const noexcept {
    return abs(span_ - other.span_) > least_jump;
  }

  Nanos span_{};
};

}  // namespace snowgun
