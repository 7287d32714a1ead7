// `snowgun streams` and `streams retire`.
#pragma once

#include "control/commands/changes.h"

namespace snowgun {

// A table, or a JSON object a line.
std::string list_streams(const StoreCommand& call);

std::string create(const StoreCommand& call);
std::string retire(const StoreCommand& call);

}  // namespace snowgun
