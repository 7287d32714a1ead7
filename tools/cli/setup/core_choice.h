// Chooses the CPUs that will poll a NIC.
#pragma once

#include <optional>
#include <set>
#include <vector>

#include "dataplane/host/host_files.h"

namespace snowgun {

struct CoreChoice {
  std::vector<unsigned> polling;
  std::set<unsigned> isolated;  // those, and the CPUs that share their cores
};

// Up to `most`, on that NUMA node, and each on a core of its own. CPU 0's core is left to the
// kernel. CPUs that are isolated already come first, so the choice is the same after a reboot.
CoreChoice choose_cores(const HostFiles& host, std::optional<unsigned> node, std::size_t most);

}  // namespace snowgun
