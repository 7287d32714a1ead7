// `snowgun doctor`
#pragma once

#include "tools/common/command_line.h"

namespace snowgun {

void add_doctor(Command& program);

}  // namespace snowgun
