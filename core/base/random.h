// Seeded, repeatable pseudo-random numbers (SplitMix64). Not for secrets.
#pragma once

#include <cstdint>

#include "core/base/bytes.h"

namespace snowgun {

constexpr std::uint64_t mix64(std::uint64_t value) noexcept {
  value = (value ^ (value >> 30)) * 0xBF58476D1CE4E5B9;
  value = (value ^ (value >> 27)) * 0x94D049BB133111EB;
  return value ^ (value >> 31);
}

// Maps 64 random bits onto [0, bound).
constexpr std::uint64_t scale_below(std::uint64_t bits, std::uint64_t bound) noexcept {
  return static_cast<std::uint64_t>((Uint128{bits} * bound) >> 64);
}

class Random {
 public:
  explicit Random(std::uint64_t seed) noexcept : state_(seed) {}

  std::uint64_t next() noexcept { return mix64(state_ += 0x9E3779B97F4A7C15); }
  std::uint64_t below(std::uint64_t bound) noexcept { return scale_below(next(), bound); }
  bool one_in(std::uint64_t odds) noexcept { return below(odds) == 0; }

  // A duration in [low, high].
  template <class Duration>
  Duration between(Duration low, Duration high) noexcept {
    return low + Duration(below((high - low).count() + 1));
  }

 private:
  std::uint64_t state_;
};

}  // namespace snowgun
