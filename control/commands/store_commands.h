// `leases`, `advance` and `store recover`. The command line runs them itself, except on the file
// store of a running daemon, which runs them on its behalf.
#pragma once

#include <string>

#include "control/commands/command_socket.h"
#include "control/config/config.h"
#include "control/store/store.h"

namespace snowgun {

// Returns the text to show, or throws Error.
std::string run_store_command(const AdminCommand& command, const Config& config, Store& store);

// Throws ConfigError if the store has recorded one of the streams differently. A store that cannot
// be read passes: the keeper makes the same test before every claim.
void check_identities(const Config& config, Store& store);

}  // namespace snowgun
