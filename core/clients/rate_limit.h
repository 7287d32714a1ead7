// One client's limit of ids a second, over all of a host's cores. They share a token bucket, kept
// as one number: the TSC reading at which it will be full again. Each core moves that on by
// compare-and-swap, so it is the one value that has several writers. A refusal only reads it.
// Invariant: the bucket and all cores' credit together never hold more than a second's worth.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>

#include "core/base/times.h"
#include "core/sync/published.h"

namespace snowgun {

inline constexpr std::uint64_t highest_rate_limit = 1'000'000'000'000;

// The TSC, and not the steered clock: counters are served while that is stopped or being set.
struct TscNow {
  TscTicks ticks{};
  std::uint64_t per_second = 0;
};

struct alignas(cache_line) TokenBucket {
  std::atomic<std::uint64_t> full_at{0};
};

class RateLimit {
 public:
  // The bucket outlives a reload, so that a reload does not fill it.
  RateLimit(std::uint64_t ids_per_second, std::size_t cores,
            std::shared_ptr<TokenBucket> bucket) noexcept;

  [[nodiscard]] std::uint64_t most_at_once() const noexcept { return capacity_; }
  // A request that may be granted in part waits for this many, and is not fed one id at a time.
  [[nodiscard]] std::uint64_t least_part() const noexcept { return rate_ / 100 + 1; }

  // `credit` is what the calling core has drawn and not spent. Raises it to `most` if it can.
  // If it cannot reach `least`, changes nothing and returns how long to wait.
  [[nodiscard]] std::optional<Nanos> top_up(std::uint64_t& credit, std::uint64_t least,
                                            std::uint64_t most, TscNow now) const noexcept {
    if (credit >= most) return std::nullopt;
    return draw(credit, least, most, now);
  }
  // Gives back what the core may not keep. It must follow a top_up whose ids were not all spent.
  void settle(std::uint64_t& credit, TscNow now) const noexcept;

 private:
  std::optional<Nanos> draw(std::uint64_t& credit, std::uint64_t least, std::uint64_t most,
                            TscNow now) const noexcept;
  [[nodiscard]] std::int64_t ticks_for(std::uint64_t ids, TscNow now) const noexcept;

  std::uint64_t rate_;
  std::uint64_t parcel_;    // the credit that a core may keep
  std::uint64_t capacity_;  // of the bucket
  std::shared_ptr<TokenBucket> bucket_;
};

}  // namespace snowgun
