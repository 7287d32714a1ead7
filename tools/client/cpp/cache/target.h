// How many ids a supply should have, held or on their way, beyond its min_held.
#pragma once

#include <algorithm>
#include <utility>

#include "tools/client/cpp/link/settings.h"

namespace snowgun {

class Target {
 public:
  // Counter values and codes keep for ever, and unused ones are a visible gap.
  void set_timeless(std::uint64_t most) noexcept {
    if (std::exchange(timeless_, true)) return;
    by_rate_ = least_ = 1;
    most_ = most;
  }

  // With a half held or skipped, and less than a quarter more in retries, a process takes at most
  // twice the values that it uses.
  [[nodiscard]] std::uint64_t ids(std::uint64_t used) const noexcept {
    if (!timeless_) return by_rate_;
    const std::uint64_t half = (used + 1) / 2;
    const std::uint64_t allowed = std::max(half - std::min(skipped, half), std::min(half, least_));
    const std::uint64_t wanted = std::max<std::uint64_t>(by_rate_, block_size(used));
    return in_whole_blocks(std::min(wanted, allowed), used);
  }

  // The caller wants a block. While it takes only blocks, the target is a whole number of them.
  void expect_block(std::uint32_t count, std::uint64_t used) noexcept {
    if (!timeless_) return;
    const bool same_call = used == block_.used_before;
    block_ = {used, count, same_call ? block_.follows_block : used == block_.used_after()};
  }
  [[nodiscard]] std::uint64_t in_whole_blocks(std::uint64_t count,
                                              std::uint64_t used) const noexcept {
    return count - count % block_size(used);
  }

  // The rate is what callers ask for, so time stands still for it while one of them waits.
  void set_waiting(bool waiting, TimePoint now) noexcept {
    if (waiting == (waiting_since_ != never)) return;
    if (!waiting) sampled_at_ += now - waiting_since_;
    waiting_since_ = waiting ? now : never;
  }

  // Sizes it to last for `span` at the rate of use. A short burst says little of the rate, so it
  // raises the target at most eightfold, and only a longer sample can lower it.
  void sample(std::uint64_t used, Nanos span, TimePoint now) noexcept {
    now = std::min(now, waiting_since_);
    const Nanos elapsed = std::max<Nanos>(now - sampled_at_, 1us);
    const std::uint64_t lately = used - used_at_sample_;
    if (lately <= by_rate_ / 4 && elapsed < span / 4) return;
    const double wanted = static_cast<double>(lately) * to_seconds(span) / to_seconds(elapsed);
    const auto before = static_cast<double>(by_rate_);
    by_rate_ = std::clamp(static_cast<std::uint64_t>(std::clamp(wanted, before / 2, before * 8)),
                          least_, most_);
    used_at_sample_ = used;
    sampled_at_ = now;
  }

  std::uint64_t skipped = 0;  // to reach a block

 private:
  struct Block {
    [[nodiscard]] std::uint64_t used_after() const noexcept { return used_before + size; }

    std::uint64_t used_before = 0;
    std::uint32_t size = 1;
    bool follows_block = true;
  };

  // 1 unless the caller is taking one block after another. Other calls show only in `used`.
  [[nodiscard]] std::uint32_t block_size(std::uint64_t used) const noexcept {
    const bool is_latest = used == block_.used_before || used == block_.used_after();
    return block_.follows_block && is_latest ? block_.size : 1;
  }

  bool timeless_ = false;
  std::uint64_t least_ = 64;
  std::uint64_t most_ = 1 << 24;
  std::uint64_t by_rate_ = least_;
  Block block_;
  std::uint64_t used_at_sample_ = 0;
  TimePoint sampled_at_;
  TimePoint waiting_since_ = never;
};

}  // namespace snowgun
