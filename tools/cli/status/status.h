// `snowgun status`
#pragma once

#include "tools/common/command_line.h"

namespace snowgun {

void add_status(Command& program);

}  // namespace snowgun
