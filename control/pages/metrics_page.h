// The body of /metrics (docs/monitoring.md).
#pragma once

#include <string>

#include "control/monitor/snapshot.h"

namespace snowgun {

std::string metrics_text(const Snapshot& snapshot);

}  // namespace snowgun
