// Ways to name a port in dataplane.eal that are wrong on any host.
#pragma once

#include <string>
#include <vector>

#include "core/serve/dataplane_settings.h"

namespace snowgun {

// The first one found; empty if none is. Drivers have further rules of their own.
std::string flaw_of_eal(const DataplaneSettings& settings);

// Those that are named beside a bond and are not in it, so that nothing uses them.
std::vector<std::string> devices_left_out(const DataplaneSettings& settings);

}  // namespace snowgun
