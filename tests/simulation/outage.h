// Three hosts with default settings, under a steady load of every kind of stream, whose store goes
// away for a while and comes back.
#pragma once

#include "tests/simulation/parts/world.h"

namespace snowgun::simulation {

struct OutageResult {
  std::uint64_t requests = 0;
  std::uint64_t refusals = 0;
  std::optional<Nanos> first_refusal;  // after the store went away
};

// Throws Violation.
OutageResult simulate_outage(std::uint64_t seed, Nanos length);

}  // namespace snowgun::simulation
