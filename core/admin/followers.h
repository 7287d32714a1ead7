// Waits until hosts have acted on a change to streams.
#pragma once

#include <set>

#include "core/admin/editor.h"

namespace snowgun {

using Pause = std::function<void(Nanos)>;

// A client hands out a held id only within its max_age of asking for the last confirmation, whether
// or not it can reach a server (docs/protocol.md). This outwaits the default, 1 s, with room for a
// sleep too short for the client to notice. Count it from when the last host followed or stopped.
inline constexpr Nanos time_for_clients = 1200ms;

// Call it after the change. Returns the names of the hosts that may serve one of the streams, given
// by key, and have not followed. It waits for each while its lease lasts. Every host's clock is
// past `passed`.
std::set<std::string> wait_for_hosts(const StoreEditor& store, const std::set<std::string>& streams,
                                     UnixTime passed, const Pause& pause);

// For a change that concerns every running host, and is safe even if one does not follow.
void wait_for_live_hosts(const StoreEditor& store, const Pause& pause);

// Stops waiting for hosts of this name that have no lease, or for the earlier runs that are so
// called. Throws ConfigError if there is none.
void forget_host(StoreEditor& store, const std::string& name);

}  // namespace snowgun
