// Reads the machine's clocks. All but the TSC go through libc, so libfaketime can fake them.
#pragma once

#include <cstdint>
#include <string>

#include "core/clock/discipline.h"

namespace snowgun {

// `automatic` is the TSC where it is invariant, and clock_gettime elsewhere.
enum class TscChoice : std::uint8_t { automatic, tsc, clock_gettime };

// The TSC, or the clock that stands in for it.
struct TscSource {
  ReadTsc read;
  bool is_real;
};

bool has_invariant_tsc() noexcept;
TscSource choose_tsc_source(TscChoice choice) noexcept;

// Differs after each boot, when BOOTTIME starts again. Empty if the kernel does not say.
std::string read_boot_id();

BootTime boot_now() noexcept;
UnixTime wall_now() noexcept;
ClockSample sample_clocks(ReadTsc read_tsc) noexcept;

}  // namespace snowgun
