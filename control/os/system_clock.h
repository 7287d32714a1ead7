// Reads the machine's clocks. All but the TSC go through libc, so libfaketime can fake them.
#pragma once

#include <cstdint>

#include "core/clock/discipline.h"

namespace snowgun {

// `automatic` is the TSC where it is invariant, and clock_gettime elsewhere.
enum class CounterChoice : std::uint8_t { automatic, tsc, clock_gettime };

struct TimeCounter {
  ReadTsc read;
  bool is_tsc;
};

bool has_invariant_tsc() noexcept;
TimeCounter choose_counter(CounterChoice choice) noexcept;

BootTime boot_now() noexcept;
UnixTime wall_now() noexcept;
ClockSample sample_clocks(ReadTsc read_tsc) noexcept;

}  // namespace snowgun
