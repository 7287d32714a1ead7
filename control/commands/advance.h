// `snowgun advance`: raises a stream's ceilings, or its counters.
#pragma once

#include "control/commands/command_socket.h"
#include "control/config/config.h"
#include "control/store/store.h"

namespace snowgun {

std::string advance_stream(const AdminCommand& command, const Config& config, Store& store);

}  // namespace snowgun
