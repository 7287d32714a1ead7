// `snowgun advance`: raises a stream's ceilings, or its counters, and waits until that holds.
#pragma once

#include "control/commands/changes.h"

namespace snowgun {

// Throws Error, after making the change, if some host may not have followed it.
std::string advance_stream(const StoreCommand& call);

}  // namespace snowgun
