// The source's side of a move: it gives up workers and counters before the destination gets them.
#pragma once

#include <set>

#include "core/admin/move/streams.h"

namespace snowgun {

// The names of the source's hosts that may be serving, apart from the one that is moving.
std::set<std::string> hosts_staying(const Ledger& source, const CommandContext& host);
// A line on those of them that have no lease; or empty.
std::string note_on_hosts_out_of_touch(const Ledger& source, const CommandContext& host);

// Throws Error unless the source is this host's, whole, and free to hand over to the destination.
void check_source(const Ledger& source, const Ledger& destination, const Move& move);

// Seals the source if it is a file store or the move finishes. Otherwise it gives up a range for
// each of the host's cores, and the counters that the host serves. After this, what it has given
// up never changes in it.
void hand_over(StoreEditor& source, const Move& move, const std::vector<MovingStream>& streams);

}  // namespace snowgun
