// Checks that a move which leaves hosts behind gives no worker or value to both stores.
// Each throws Error, which says how to go on.
#pragma once

#include "core/admin/move/streams.h"

namespace snowgun {

// Whether a host with a file store had all of each stream, so that no sound fleet has another.
bool was_alone(const MoveRequest& request, const std::vector<MovingStream>& streams);

// Other hosts may still serve from file stores, so this one may bring no more than it had.
void check_share_of_files(const Ledger& destination, const Move& move,
                          const std::vector<MovingStream>& streams);

// The source's other hosts go on serving, so the destination must not have begun these streams.
void check_unused(const Ledger& destination, const Move& move,
                  const std::vector<MovingStream>& streams);

// The host must be able to serve every stream of its file with what has been handed over.
void check_room(const Ledger& destination, const Move& move);

}  // namespace snowgun
