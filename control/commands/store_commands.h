// The commands that work on a store. The command line runs them itself, except on the file store of
// a running daemon, which runs them on its behalf.
#pragma once

#include <string>

#include "control/commands/changes.h"

namespace snowgun {

// All but `adopt`, which needs the state directory too. Returns the text to show, or throws Error.
std::string run_store_command(const StoreCommand& call);

// Adds the line that ends a dry run's text.
std::string with_dry_run_note(const AdminCommand& command, const std::string& text);

}  // namespace snowgun
