// The subcommands that get ids and read them. Each function adds its own to the program.
#pragma once

#include "tools/common/command_line.h"

namespace snowgun {

void add_get(Command& program);
void add_inspect(Command& program);
void add_convert(Command& program);
void add_bounds(Command& program);
void add_verify(Command& program);

}  // namespace snowgun
