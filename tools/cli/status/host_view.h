// What `snowgun status` shows of one host.
#pragma once

#include <string>

#include "tools/cli/status/host_status.h"

namespace snowgun {

// Throws Json::exception if the status lacks a field.
std::string host_view(const Json& status);

}  // namespace snowgun
