// What a running daemon can take from a new configuration: access rules, and further streams.
#pragma once

#include "control/config/config.h"

namespace snowgun {

// The streams that `next` adds. Throws ConfigError if it changes anything that needs a restart.
std::vector<StreamSpec> streams_added(const Config& running, const Config& next);

}  // namespace snowgun
