// Makes a store, and makes a restored or wiped one safe again.
#pragma once

#include "core/admin/editor.h"
#include "core/store/standing.h"

namespace snowgun {

// The host on which a command runs, the store that its file names, and when.
struct CommandContext {
  HostState host_state;
  StoreChoice store;
  UnixTime now;
};

// Throws ConfigError if the store is not the pinned one.
void require_pinned(const Ledger& ledger, const StoreChoice& store);

// Makes the store, with the id `fresh`, unless it exists. If the store is new and the host has
// served from another, it waits for that one's hosts, and serves nothing before they come.
Cluster init_store(StoreEditor& store, const CommandContext& context, ClusterId fresh);

// For a daemon with no configuration. It makes one only where there has never been any.
void init_demonstration(StoreEditor& store, const CommandContext& context, ClusterId fresh);

// The longest lease that a stored tenure has, or `least`.
Nanos longest_lease_in(const Ledger& ledger, Nanos least);

// How far past the present a lost ceiling may lie: a host's clock can be a lease and `max_offset`
// ahead of the others' without an alert, and its ceiling a lease ahead of that.
constexpr Nanos recovery_clearance(Nanos lease, Nanos max_offset) { return 2 * lease + max_offset; }
// The same for the longest lease in the store, or this one.
inline Nanos recovery_clearance(const Ledger& ledger, Nanos lease, Nanos max_offset) {
  return recovery_clearance(longest_lease_in(ledger, lease), max_offset);
}

struct Recovery {
  UnixTime floor;            // nothing is issued at or before it, in a range that nobody shows
  std::uint64_t margin = 0;  // the values that every counter skips
  UnixTime counters_rest_until;
  Nanos cover{};  // the least to allow for; the store or the host may know of more
};

struct Recovered {
  Cluster cluster;
  Meta meta;
  std::set<std::string> raised;  // the keys of the streams that the margin alone left too low
};

// Starts a new generation. Each counter stream is raised past all that the host has reserved in
// it, and then skips the margin. A store that was handing over is sealed, since it may have
// forgotten what it gave.
Recovered recover_store(StoreEditor& store, const CommandContext& context,
                        const Recovery& recovery);

// Ends the rest that follows a recovery, from `floor` on. Returns the floor that is left.
UnixTime account_for_hosts(StoreEditor& store, UnixTime floor);

// Tells a copy of a store from another way to the same one. `original` must have been read first,
// and `copy` with its retired tenures.
bool lacks_commits_of(const Ledger& copy, const Ledger& original);

}  // namespace snowgun
