// The destination's side of a move. A stream arrives confined: all its workers, or its counters,
// are another store's. It is then given what the source has given up, and at the end everything.
#pragma once

#include "core/admin/move/streams.h"

namespace snowgun {

// Throws Error unless the destination may take hosts of this source.
void check_destination(const Ledger& source, const Ledger& destination, const Move& move);

// From now until the move finishes, hosts of the destination can begin no stream. `before`
// is the reading that was checked.
void begin_move(StoreEditor& destination, const Ledger& before, const Meta& source,
                const Move& move);

// Stores each stream and its names, confined if it is new here, and raises it past the source's.
// `ledger` is a reading of the source. Returns the keys of those that hosts here may be serving,
// and that it has raised.
std::set<std::string> copy_streams(StoreEditor& destination, const StoreEditor& source,
                                   const Ledger& ledger, const std::vector<MovingStream>& streams,
                                   const Move& move);

// Once the source has handed over and every stream is copied: tells clients that the two belong
// together.
void link_clusters(StoreEditor& destination, const Cluster& source, const Move& move);

// After that: lets hosts serve what is theirs.
void admit_streams(StoreEditor& destination, const std::vector<MovingStream>& streams,
                   const Move& move);

// For a move that finishes: frees what is still confined.
void finish_move(StoreEditor& destination, const Ledger& source, const Move& move);

// Finishes a move with no source to ask. Workers are freed above any ceiling that a sound clock
// has set by now. Counters are freed only if they came from file stores, which are copied whole.
void finish_without_source(StoreEditor& destination, const MoveRequest& request);

}  // namespace snowgun
