// Runs a command for the command line: in the daemon or here, as its kind of context says.
#pragma once

#include "control/commands/state_place.h"
#include "control/commands/table.h"

namespace snowgun {

// Returns the text to show, or throws Error.
std::string route_command(const AdminCommand& command, const ConfigSource& source,
                          const StatePlace& place, const Warn& warn);

}  // namespace snowgun
