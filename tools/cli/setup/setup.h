// `snowgun setup`
#pragma once

#include "tools/common/command_line.h"

namespace snowgun {

void add_setup(Command& program);

}  // namespace snowgun
