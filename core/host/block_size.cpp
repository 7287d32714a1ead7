#include "core/host/block_size.h"

#include <algorithm>

namespace snowgun {
namespace {

constexpr std::uint64_t least_block = 1000;
constexpr std::uint64_t least_tenant_block = 100;
constexpr double most_growth = 8;
constexpr double largest_block = 1e12;
constexpr double largest_reserve = 1e15;
// A core asks when half is left, and that half should outlast the refill twice over.
constexpr int refills_to_outlast = 4;
constexpr std::uint64_t requests_to_hold = 4;
constexpr Nanos longest_burst = 250ms;
constexpr Nanos first_use = 10ms;

// A burst is an eighth of a counter, or this. One that is no larger is meant to be used up.
constexpr std::uint64_t least_burst = 100'000;
// No fleet could keep such a counter's pace, so its records need not carry one.
constexpr std::uint64_t too_vast_to_end = std::uint64_t{1} << 62;

// What would be used in `span`, if `lately` went in `taken`.
std::uint64_t use_in(Nanos span, std::uint64_t lately, Nanos taken, double most_times) {
  const double times = std::min(to_seconds(span) / to_seconds(std::max(taken, 1ns)), most_times);
  return static_cast<std::uint64_t>(std::min(static_cast<double>(lately) * times, largest_block));
}

// Enough not to run dry, if the next refill takes as long as this one.
std::uint64_t to_outlast_refill(const RefillRequest& request, const BlockTimes& times) {
  // Time spent waiting for this block is no sign that the use is slow.
  Nanos in_use = std::max(times.asked_at - request.last_at, times.refill_time / 16);
  // Nor is the time for which a stream's first block lay unused.
  if (request.tenant == 0 && request.first_at == BootTime{}) in_use = std::min(in_use, first_use);
  return use_in(refills_to_outlast * times.refill_time, request.lately, in_use,
                most_growth * most_growth);
}

// What is held may become a gap, so a burst gets no more than it has used. Use that goes on soon
// earns enough to ride out a store that is away.
std::uint64_t earned(const RefillRequest& request, BootTime now) {
  const Nanos age = request.first_at == BootTime{} ? 0ns : now - request.first_at;
  const double times = std::clamp(to_seconds(age) / to_seconds(longest_burst), 1.0, most_growth);
  return static_cast<std::uint64_t>(
      std::min(static_cast<double>(request.used) * times, largest_block));
}

}  // namespace

std::uint64_t block_size(const RefillRequest& request, std::uint64_t remaining,
                         const BlockTimes& times) {
  const std::uint64_t needed = request.refused ? request.count : 0;
  const bool is_hopeless = needed > remaining && needed - remaining > request.held;
  if (is_hopeless && request.held > 0) return 0;

  const std::uint64_t wished =
      std::max(use_in(times.horizon, request.lately, times.now - request.last_at, most_growth),
               request.refused ? 0 : requests_to_hold * request.count);
  const std::uint64_t size = std::max({std::min(wished, earned(request, times.now)),
                                       request.tenant == 0 ? least_block : least_tenant_block,
                                       to_outlast_refill(request, times)});
  // Nor does a block take much of a counter that is near its end.
  const std::uint64_t least = is_hopeless ? 0 : request.count;
  return std::min(remaining, std::max({std::min(size, remaining / 32), least, std::uint64_t{1}}));
}

std::uint64_t reserve_size(const StreamSpec& spec, std::uint64_t tenant,
                           const ReserveTerms& terms) {
  if (tenant != 0 && terms.use_in_cover == 0) return 0;
  // A block for each core, should the daemon restart without the store.
  std::uint64_t least = terms.cores * (tenant == 0 ? least_block : least_tenant_block);
  // Nobody sees a gap among codes.
  if (std::holds_alternative<CodeSpec>(spec.kind))
    least = std::max(least, std::min<std::uint64_t>(terms.remaining / 100'000, 1'000'000));
  const auto for_use = static_cast<std::uint64_t>(std::min(terms.use_in_cover, largest_reserve));
  return std::min(std::max(least, for_use), terms.remaining / 32 / terms.hosts);
}

Pace::Pace(const CounterSpec& counter, UnixTime paced_until, UnixTime now) noexcept : now_(now) {
  const std::uint64_t positions = counter.positions();
  if (!counter.paced || positions <= least_burst || positions >= too_vast_to_end) return;
  ns_each_ = static_cast<double>(life.count()) / static_cast<double>(positions);
  burst_ = static_cast<double>(std::max(positions / 8, least_burst));
  const auto owed_at = [&](UnixTime time) {
    return static_cast<double>((paced_until - time).count()) / ns_each_;
  };
  // More than a burst was never owed. A clock that was far ahead wrote that, or a lower `max` did.
  if (owed_at(now + 1h) <= burst_) owed_ = std::clamp(owed_at(now), 0.0, burst_);
}

std::uint64_t Pace::allow(std::uint64_t size) const noexcept {
  const double credit = burst_ - owed_;
  if (ns_each_ == 0 || static_cast<double>(size) <= credit) return size;
  return credit * ns_each_ < 1e9 ? 0 : static_cast<std::uint64_t>(credit);
}

UnixTime Pace::after(std::uint64_t size) const noexcept {
  if (ns_each_ == 0) return {};
  return now_ + Nanos(static_cast<std::int64_t>((owed_ + static_cast<double>(size)) * ns_each_));
}

UnixTime Pace::refund(const CounterSpec& counter, UnixTime paced_until,
                      std::uint64_t count) noexcept {
  const Nanos cost = Pace(counter, {}, {}).after(count).time_since_epoch();
  return std::max(paced_until - cost, UnixTime{});
}

}  // namespace snowgun
