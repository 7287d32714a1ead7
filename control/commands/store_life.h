// `snowgun store init` and `store recover`.
#pragma once

#include "control/commands/changes.h"

namespace snowgun {

// Returns the cluster id, on a line.
std::string init_cluster(const StoreCommand& call);

std::string recover_cluster(const StoreCommand& call);

}  // namespace snowgun
