// The example drop-ins of tools/deploy, built in, so that `setup` writes and `doctor` expects
// exactly what is installed as an example.
#pragma once

#include <string_view>

namespace snowgun {

// By its file's name, as "vfio.conf".
std::string_view text_of_drop_in(std::string_view name);

}  // namespace snowgun
