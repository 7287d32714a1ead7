// Edits of a Snowflake stream's holdings, for moves, merges and retirement.
// Invariant: none lowers a worker's ceiling, or splits a range that a host holds.
#pragma once

#include "core/store/ledger.h"

namespace snowgun {

// Every worker of the record's layout.
WorkerRange all_workers(const StreamRecord& record);

// The latest time that any id of the stream may have.
UnixTime highest_ceiling(const Ledger& ledger, const StreamRecord& record);

// The holdings with their owners' ceilings folded in, so that they stand without the ledger.
std::vector<Holding> ceilings_of(const Ledger& ledger, const StreamRecord& record);

// The workers that another store has.
WorkerPool workers_elsewhere(const StreamRecord& record);

// Whether this store can issue nothing in the stream, whatever its kind.
bool is_wholly_elsewhere(const StreamRecord& record);

void raise_ceilings(StreamRecord& record, WorkerRange range, UnixTime ceiling);

// Gives every worker to another store. No host may be able to use those that it holds.
void confine_workers(StreamRecord& record, const Ledger& ledger);

// Frees those of the workers that another store had, with a ceiling of at least this.
void release_workers(StreamRecord& record, WorkerRange range, UnixTime ceiling = {});

}  // namespace snowgun
