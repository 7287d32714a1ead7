// Squares a configuration's streams with the store, when the daemon starts and when it reloads.
// A store that cannot be read passes: the keeper makes the same tests before every claim.
#pragma once

#include "control/commands/store_access.h"
#include "control/config/reload.h"

namespace snowgun {

// Throws ConfigError if the store has recorded one of the streams differently, or is a copy of a
// store that other hosts still use. Changes nothing.
// Returns what it read, if the store answered and is this host's.
std::optional<Ledger> check_stored_state(const Config& config, Store& store,
                                         const HostState& host_state);

// Merges stored streams that the file names as one. The host must not be serving. Throws Error.
// Before a merge it calls `give_up_right`, which returns how far the last process's ceiling may
// fall.
void merge_at_start(const Config& config, Store& store, const HostState& host_state,
                    const std::function<UnixTime()>& give_up_right);

// The same for a running host, and stores the new names of renamed streams. Returns what was
// merged.
std::string prepare_reload(const Config& next, const std::vector<Renaming>& renamed, Store& store,
                           const HostState& host_state);

}  // namespace snowgun
