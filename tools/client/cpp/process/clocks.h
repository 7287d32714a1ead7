// What a client reads from the machine's clocks, beside the time that its sessions are told.
#pragma once

#include <snowgun/session.h>

#include <algorithm>
#include <ctime>
#include <optional>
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

// The time of a session whose caller polls it. It is never behind the time that the caller gives,
// and never runs slower than the machine's clock. So it goes on between polls, and through a freeze
// that comes after the caller has read its own clock.
class LoopClock {
 public:
  TimePoint on_poll(TimePoint given) noexcept {
    const TimePoint machine = std::chrono::steady_clock::now();
    ahead_ = std::max(given - machine, ahead_.value_or(Nanos::min()));
    callers_lag_ = machine + *ahead_ - given;
    return given + callers_lag_;
  }

  [[nodiscard]] TimePoint now() const noexcept { return of(std::chrono::steady_clock::now()); }
  // The latest that it can be while the coarse clock reads `tick`.
  [[nodiscard]] TimePoint latest_at(TimePoint tick) const noexcept { return of(tick + coarse_lag); }
  [[nodiscard]] TimePoint for_caller(TimePoint deadline) const noexcept {
    const bool is_extreme = deadline == TimePoint::min() || deadline == TimePoint::max();
    return is_extreme ? deadline : deadline - callers_lag_;
  }

  // True once for each jump of the wall clock.
  bool finds_jump() noexcept { return wall_offset_.update(); }
  // The same, but it checks only once in each tick of the coarse clock.
  bool finds_jump(TimePoint tick) noexcept {
    return std::exchange(checked_at_, tick) != tick && finds_jump();
  }

 private:
  [[nodiscard]] TimePoint of(TimePoint machine) const noexcept {
    return machine + ahead_.value_or(0ns);
  }

  std::optional<Nanos> ahead_;  // of the machine's clock
  Nanos callers_lag_{};         // at the last poll
  WallOffset wall_offset_ = WallOffset::now();
  TimePoint checked_at_;
};

}  // namespace snowgun
