// `snowgun store adopt`: finds the store that the host comes from, and moves the host.
#pragma once

#include "control/commands/changes.h"
#include "control/store/state_dir.h"
#include "core/admin/move/move.h"

namespace snowgun {

// Saves the host's new state, if it has one. Unless this is a dry run, the directory must be
// locked. Without `may_switch`, it throws Error rather than move the host.
MoveOutcome adopt_store(const StoreCommand& call, const StateDir& directory, bool may_switch);

// Returns what to show, once the new store's other hosts have followed.
std::string see_adoption_through(const StoreCommand& call, const MoveOutcome& adoption);

}  // namespace snowgun
