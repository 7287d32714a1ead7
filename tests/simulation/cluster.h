// One run: the seed picks a cluster, faults batter it, and then every host must serve again.
#pragma once

#include "tests/simulation/parts/world.h"

namespace snowgun::simulation {

struct RunResult {
  Nanos simulated{};
  std::uint64_t grants = 0;
  std::uint64_t digest = 0;
  FaultCounts faults{};
  std::uint64_t snowflake_ids = 0;
  std::uint64_t traced = 0;  // of those, how many the history of some store had the host of
};

// Throws Violation.
RunResult simulate(std::uint64_t seed, Sabotage sabotage, bool tracing);

}  // namespace snowgun::simulation
