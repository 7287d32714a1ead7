// What `snowgun status` shows of several hosts.
#pragma once

#include <string>
#include <vector>

#include "tools/cli/status/host_status.h"

namespace snowgun {

// Throws Json::exception if some status lacks a field.
std::string cluster_view(const std::vector<HostStatus>& hosts,
                         const std::vector<std::string>& overlaps);

}  // namespace snowgun
