// When a supply was last used, and when a background thread should next look at it.
#pragma once

#include <algorithm>
#include <utility>

#include "tools/client/cpp/link/settings.h"

namespace snowgun {

class Usage {
 public:
  [[nodiscard]] bool is_recent(TimePoint now) const noexcept { return now < used_at + 60s; }
  [[nodiscard]] TimePoint look_at() const noexcept { return look_at_; }

  // Callers do not tell a background thread what they take. So it looks again when an eighth of the
  // target should have gone, or less and less often while nothing goes.
  void look(std::uint64_t used, std::uint64_t target, const Settings& settings,
            TimePoint now) noexcept {
    const std::uint64_t taken = used - std::exchange(used_then_, used);
    if (taken > 0) used_at = now;
    if (settings.takers != Takers::background || (taken == 0 && now < look_at_)) return;
    const Nanos cushion = settings.cushion;
    const Nanos elapsed = std::min(now - (look_at_ - look_after_), cushion);
    const double share =
        std::max(static_cast<double>(target) / 8, 1.0) / static_cast<double>(taken);
    const Nanos wanted =
        taken > 0 ? std::min(duration_cast<Nanos>(elapsed * std::min(share, 8.0)), cushion / 8)
                  : std::min(2 * look_after_, cushion);
    look_after_ = std::max<Nanos>(wanted, 200us);
    // Idle supplies are looked at together, in one waking of the thread.
    look_at_ = now + look_after_ - (taken > 0 ? 0ns : now.time_since_epoch() % look_after_);
  }

  TimePoint used_at = long_ago;

 private:
  std::uint64_t used_then_ = 0;
  TimePoint look_at_ = long_ago;
  Nanos look_after_{};
};

}  // namespace snowgun
