// `snowgun whose`: the host that issued a Snowflake id.
#pragma once

#include <string>

#include "control/commands/changes.h"

namespace snowgun {

// Throws Error, saying why, if the store does not know.
std::string name_issuer(const StoreCommand& call);

}  // namespace snowgun
