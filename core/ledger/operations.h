// The transactions behind operators' commands. Each only ever raises a ceiling.
#pragma once

#include "core/ledger/ledger.h"

namespace snowgun {

// Puts a ceiling of `time` on all of the stream's workers, held or free.
Transaction plan_advance(const Ledger& ledger, const StreamSpec& spec, UnixTime time);

// Raises counters, by tenant, to at least these positions, and has hosts drop the blocks that they
// hold. `stored` has those counters' records. At most `most_advanced_at_once` of them. `adopted`,
// unless it is empty, is added to the stream's.
inline constexpr std::size_t most_advanced_at_once = 100;
Transaction plan_counter_advance(const Ledger& ledger, const StreamSpec& spec,
                                 const Records& stored,
                                 const std::map<std::uint64_t, std::uint64_t>& positions,
                                 const std::string& adopted);

// How far past the present a lost ceiling may lie: a host's clock can be a lease and `max_offset`
// ahead of the others' without an alert, and its ceiling a lease ahead of that.
constexpr Nanos recovery_clearance(Nanos lease, Nanos max_offset) { return 2 * lease + max_offset; }

// Starts a new generation, in which nothing is issued at or before `floor`.
// Every counter skips `margin` values.
Transaction plan_recovery(const Ledger& ledger, UnixTime floor, std::uint64_t margin);

}  // namespace snowgun
