#include "core/clients/rate_limit.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace snowgun {
namespace {

// Up to this rate, cores cannot meet at the bucket often enough to slow each other. Above it, they
// share out a thousandth of a second's worth, and come for more only when that is spent.
constexpr std::uint64_t highest_exact_rate = 1'000'000;
constexpr int most_attempts = 16;

}  // namespace

RateLimit::RateLimit(std::uint64_t ids_per_second, std::size_t cores,
                     std::shared_ptr<TokenBucket> bucket) noexcept
    : rate_(ids_per_second),
      parcel_(rate_ <= highest_exact_rate ? 0 : rate_ / 1000 / cores),
      capacity_(rate_ - parcel_ * cores),
      bucket_(std::move(bucket)) {}

std::int64_t RateLimit::ticks_for(std::uint64_t ids, TscNow now) const noexcept {
  // More than the bucket holds can never be had, however much more it is.
  return static_cast<std::int64_t>(std::ceil(static_cast<double>(std::min(ids, 2 * rate_)) *
                                             static_cast<double>(now.per_second) /
                                             static_cast<double>(rate_)));
}

[[gnu::noinline]] std::optional<Nanos> RateLimit::draw(std::uint64_t& credit, std::uint64_t least,
                                                       std::uint64_t most,
                                                       TscNow now) const noexcept {
  if (now.per_second == 0) return 1ms;  // the core has not read the clock yet
  const auto ticks = static_cast<std::uint64_t>(now.ticks);
  const auto second = static_cast<double>(now.per_second);
  const std::uint64_t needed = least - std::min(least, credit);
  const std::int64_t size = ticks_for(capacity_, now);
  std::uint64_t full_at = bucket_->full_at.load(std::memory_order_relaxed);
  for (int attempt = 0; attempt < most_attempts; ++attempt) {
    const std::int64_t spent =
        std::max<std::int64_t>(static_cast<std::int64_t>(full_at - ticks), 0);
    // A core whose reading is a little old sees more than `size`. Far more means a reset TSC.
    if (spent > 2 * size) {
      if (bucket_->full_at.compare_exchange_strong(full_at, ticks + size,
                                                   std::memory_order_relaxed))
        full_at = ticks + size;
      continue;
    }
    if (const std::int64_t lack = spent + ticks_for(needed, now) - size; lack > 0) {
      if (needed == 0) return std::nullopt;
      return Nanos(static_cast<std::int64_t>(std::ceil(static_cast<double>(lack) * 1e9 / second)));
    }
    const auto held = static_cast<std::uint64_t>(static_cast<double>(size - spent) *
                                                 static_cast<double>(rate_) / second);
    const std::uint64_t drawn =
        std::max(needed, std::min({held, capacity_, most - credit + parcel_}));
    if (bucket_->full_at.compare_exchange_strong(full_at, ticks + spent + ticks_for(drawn, now),
                                                 std::memory_order_relaxed)) {
      credit += drawn;
      return std::nullopt;
    }
  }
  return 1us;
}

void RateLimit::settle(std::uint64_t& credit, TscNow now) const noexcept {
  if (credit <= parcel_) return;
  bucket_->full_at.fetch_sub(ticks_for(credit - parcel_, now), std::memory_order_relaxed);
  credit = parcel_;
}

}  // namespace snowgun
