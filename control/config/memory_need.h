// The memory that a configuration's streams take, beside the program's own and DPDK's.
#pragma once

#include <string>

#include "control/config/config.h"
#include "control/os/memory_limits.h"

namespace snowgun {

struct MemoryNeed {
  std::uint64_t at_start = 0;
  std::uint64_t at_most = 0;  // with every tenant in use on every core
};

MemoryNeed memory_need_of(const Config& config);

// As "12 MB", rounded up.
std::string describe_bytes(std::uint64_t bytes);

// Why this process could not hold all that `config` allows; empty if it could. `program` is what it
// used before it had any tenants.
std::string memory_shortfall(const Config& config, const MemoryUse& program);

}  // namespace snowgun
