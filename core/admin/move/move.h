// `snowgun store adopt`: moves one host from the store that it remembers to the one in its file.
//
//   1. The destination notes that hosts are arriving, and stores the source's streams, confined.
//   2. The source gives up what this host needs; or, if no other host uses it, everything.
//   3. The destination is raised past that, and then lets its hosts serve it.
//   4. The host's state becomes the destination's.
#pragma once

#include <set>

#include "core/admin/move/streams.h"

namespace snowgun {

struct MoveOutcome {
  std::optional<HostState> host_state;  // to save, before the host uses the destination
  std::set<std::string> raised;         // streams that the destination's hosts must follow, by key
  std::string text;
  std::set<std::string> brought;  // earlier runs of the source's, which have nothing to follow
};

// Whether the host has nothing to bring: it is the destination's already, or has never served.
bool has_moved(const Ledger& destination, const CommandContext& host);

// Rehearses the whole of it first, so that a refusal changes nothing. Throws Error.
MoveOutcome move_host(StoreEditor& source, StoreEditor& destination, const MoveRequest& request);

// For a host that has moved, with no source named. With `last`, it finishes the move.
MoveOutcome review_move(StoreEditor& destination, const MoveRequest& request);

}  // namespace snowgun
