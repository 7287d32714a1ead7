// Opens a listening TCP socket.
#pragma once

#include <string_view>

#include "control/os/files.h"
#include "core/protocol/address.h"

namespace snowgun {

// Non-blocking. Throws Error, naming `setting` as the way to choose another address.
File listen_tcp(const Endpoint& endpoint, std::string_view setting);

}  // namespace snowgun
