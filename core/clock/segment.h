// One straight piece of the steered clock: time = base + (tsc - base_tsc) * slope.
#pragma once

#include <cstdint>

#include "core/base/bytes.h"
#include "core/base/times.h"

namespace snowgun {

struct ClockSegment {
  static constexpr int slope_fraction_bits = 32;

  TscTicks base_tsc{};
  std::uint64_t life_ticks = 0;  // one second's worth
  UnixTime base;
  std::uint64_t slope = 0;  // nanoseconds a tick, in fixed point
  // Segments with the same count join up; a new count means that the clock was set.
  std::uint32_t breaks = 0;
  bool trusted = true;

  // False too for a TSC that was reset, since the difference wraps.
  [[nodiscard]] bool covers(TscTicks tsc) const noexcept { return tsc - base_tsc < life_ticks; }

  [[nodiscard]] Nanos span_of(std::uint64_t ticks) const noexcept {
    return Nanos(static_cast<std::int64_t>((Uint128{ticks} * slope) >> slope_fraction_bits));
  }
  [[nodiscard]] UnixTime at(TscTicks tsc) const noexcept { return base + span_of(tsc - base_tsc); }
};

}  // namespace snowgun
