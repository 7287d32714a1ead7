// The subcommands that operate a daemon or a store. Each function adds its own to the program.
#pragma once

#include "tools/common/command_line.h"

namespace snowgun {

void add_keys(Command& program);            // keygen, code decode
void add_table_commands(Command& program);  // those of control/commands/table.cpp

}  // namespace snowgun
