// Counts what a large fleet asks of its store, with no faults.
#pragma once

#include <string>
#include <vector>

#include "tests/simulation/parts/simulated_store.h"

namespace snowgun::simulation {

struct PhaseCost {
  std::string name;
  Nanos took{};
  Traffic traffic;
};

// Hosts have one core and a lease of 30 s. One stream in ten is a counter.
std::vector<PhaseCost> cost_of_fleet(std::size_t hosts, std::size_t streams, std::uint64_t seed);

}  // namespace snowgun::simulation
