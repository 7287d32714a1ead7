// Finds hosts that could issue the same id, from what their /status says.
#pragma once

#include <string>
#include <vector>

#include "tools/cli/status/host_status.h"

namespace snowgun {

// A line for each, up to a bound. Only streams that are served or drained are compared. Throws
// Json::exception or Error for a status that is not a daemon's.
std::vector<std::string> find_overlaps(const std::vector<HostStatus>& hosts);

}  // namespace snowgun
