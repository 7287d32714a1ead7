// The transactions that open and close tenures.
#pragma once

#include <set>
#include <string>

#include "core/records/host_state.h"
#include "core/store/ledger.h"

namespace snowgun {

// A host makes each commit from a reading that shows its last one, and only after reading the
// streams that the change log then named. So once it has made this many since a change, it has
// read that change and acted on it.
inline constexpr int commits_to_follow = 2;

// What goes with a tenure's first write: the key that lasts as long as its lease, and the Meta if
// the store is new.
Transaction plan_opening(const Ledger& ledger, const std::string& token, LeaseId lease);

// A tenure that its host will renew no more.
struct EndedTenure {
  std::string token;
  UnixTime ceiling = UnixTime::max();  // how far closing may lower the stored one
};

bool is_open(const Ledger& ledger, const std::string& token);

// By its own host. No writes if it is not open.
Transaction plan_closing(const Ledger& ledger, const EndedTenure& ended);

// That, and its host's record, for a host that is not serving. `line` is that of a right to resume
// that this process holds, or empty.
Transaction plan_leaving_store(const Ledger& ledger, const HostState& host_state,
                               const std::string& line, UnixTime ceiling = UnixTime::max());

// What goes with closing another host's tenure. A host's record outlasts its lease, to show that it
// may still hold blocks. The host of a tenure that states no lease wrote none, and could be serving
// any counter. No writes for any other.
Transaction plan_missing_record(const Ledger& ledger, const Tenure& tenure);

// By any host. Closes tenures whose leases have ended, which fixes their ceilings for good and lets
// their ranges be claimed. Deletes those of `settled` that nothing needs: they were
// closed before the ledger's streams were read. No writes if all is tidy.
Transaction plan_tidying(const Ledger& ledger, const std::set<std::string>& settled, UnixTime now);

// By id, the names of the hosts that have no lease and may be serving all the same. They have not
// stopped cleanly, nobody has said that they are dead, and their cover lasts past `now`. The ledger
// must include the host records.
std::map<std::string, std::string> hosts_out_of_touch(const Ledger& ledger, UnixTime now);

// To follow their names, in a message.
inline constexpr const char* what_is_dead =
    "If one is dead, say so with `snowgun forget NAME --config FILE`. Dead means powered off, or "
    "rebooted with its daemon disabled. A daemon that is only stopped is not dead: it can start "
    "again and serve without the store. An earlier run, such as one that a power cut ended, is "
    "dead unless its disk has been cloned; give its whole name, in quotes";

}  // namespace snowgun
