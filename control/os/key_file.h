// Reads a key's file.
#pragma once

#include <string>

#include "core/base/key.h"

namespace snowgun {

// Throws ConfigError, also if users outside its owner and group can read it.
Key read_key_file(const std::string& path);

}  // namespace snowgun
