// Ways to name a port in dataplane.eal that can work on no host.
#pragma once

#include <string>

#include "core/serve/dataplane_settings.h"

namespace snowgun {

// The first one found; empty if none is. Drivers have further rules of their own.
std::string flaw_of_eal(const DataplaneSettings& settings);

}  // namespace snowgun
