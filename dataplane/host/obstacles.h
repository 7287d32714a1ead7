// Why this process cannot have its DPDK port, or use XDP. The libraries' own messages seldom say.
#pragma once

#include <set>
#include <string>

#include "core/serve/dataplane_settings.h"

namespace snowgun {

bool may_lock(std::uint64_t megabytes);
// Whether a NIC needs them, and this process may not look them up.
bool is_denied_physical_addresses(const DataplaneSettings& settings);

// The first cause and the command that fixes it; or nothing, if no cause is found.
std::string obstacle_to_port(const DataplaneSettings& settings);

// The rights that it lacks, and the command that grants them; or nothing.
std::string obstacle_to_xdp();

// Whether a cause is found for a bond's member; and the members for which one is.
bool is_obstructed(const std::string& member, const DataplaneSettings& settings);
std::set<std::string> obstructed_members(const DataplaneSettings& settings);

}  // namespace snowgun
