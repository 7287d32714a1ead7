// The subcommands that operate a daemon or a store. Each function adds its own to the program.
#pragma once

#include "tools/common/command_line.h"

namespace snowgun {

void add_keys(Command& program);            // keygen, code decode
void add_steering(Command& program);        // drain, resume, reload, clock accept
void add_store_commands(Command& program);  // leases, advance, store recover

}  // namespace snowgun
