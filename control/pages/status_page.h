// The body of /status.
#pragma once

#include <string>

#include "control/monitor/snapshot.h"

namespace snowgun {

std::string status_json(const Snapshot& snapshot);

}  // namespace snowgun
