// The ids that a session holds, oldest first, and how many it should hold.
#pragma once

#include <snowgun/session.h>

#include <algorithm>
#include <array>
#include <utility>

#include "core/base/times.h"

namespace snowgun {

class IdCache {
 public:
  static constexpr std::size_t max_runs = 1024;

  // `current` is the run being handed out. It lives apart, for the sake of Session::try_next.
  IdCache(Run& current, Nanos max_age) noexcept : current_(&current), max_age_(max_age) {
    current = {};
  }

  // Ids with no time keep for ever, and unused ones are a visible gap, so few are held at first.
  void set_timeless(std::uint64_t most) noexcept;

  void add(const Run& run, TimePoint asked_at) noexcept;
  // Moves on until the current run has `count` ids. Shorter runs become a gap.
  bool advance(std::uint32_t count) noexcept;
  // Drops what is too old.
  void age(TimePoint now) noexcept;
  // Sizes the target from the rate of use.
  void retarget(TimePoint now) noexcept;

  [[nodiscard]] bool is_low() const noexcept {
    return fresh() * 4 < target_ * 3 && size_ < max_runs / 2;
  }
  [[nodiscard]] std::uint64_t shortfall() const noexcept {
    return target_ - std::min(fresh(), target_);
  }
  [[nodiscard]] std::uint64_t target() const noexcept { return target_; }
  [[nodiscard]] TimePoint current_expiry() const noexcept { return current_expiry_; }
  // When age() next has something to do.
  [[nodiscard]] TimePoint next_change() const noexcept;

 private:
  struct Held {
    Run run;
    TimePoint expiry;
  };

  [[nodiscard]] std::uint64_t held() const noexcept { return current_->count + queued_; }
  // Ids in the last quarter of their life do not count, so that their successors arrive in time.
  [[nodiscard]] std::uint64_t fresh() const noexcept { return stale_ ? 0 : held(); }
  Held& at(std::size_t i) noexcept { return queue_[(head_ + i) % max_runs]; }

  Run* current_;
  TimePoint current_expiry_ = TimePoint::max();
  Nanos max_age_;
  bool timeless_ = false;
  std::array<Held, max_runs> queue_{};
  std::size_t head_ = 0;
  std::size_t size_ = 0;
  std::uint64_t queued_ = 0;
  TimePoint newest_expiry_ = TimePoint::max();
  bool stale_ = false;

  std::uint64_t least_ = 64;
  std::uint64_t most_ = 1 << 24;
  std::uint64_t target_ = least_;
  std::uint64_t admitted_ = 0;  // all that were added, less those that were dropped
  std::uint64_t used_at_sample_ = 0;
  TimePoint sampled_at_;
};

}  // namespace snowgun
