// Why this process cannot have its DPDK port. DPDK's own messages seldom say.
#pragma once

#include <set>
#include <string>

#include "core/serve/dataplane_settings.h"

namespace snowgun {

bool may_lock(std::uint64_t megabytes);
// Whether a NIC needs them, and this process may not look them up.
bool is_denied_physical_addresses(const DataplaneSettings& settings);

// Each gives the first cause and the command that mends it; or nothing, if no cause is found.
std::string obstacle_to_device(const std::string& name, const DataplaneSettings& settings);
std::string obstacle_to_port(const DataplaneSettings& settings);

// A bond's members for which a cause is found.
std::set<std::string> obstructed_members(const DataplaneSettings& settings);

}  // namespace snowgun
