// How a recovered store allows for hosts that serve without it. It has forgotten who holds what,
// and may never have heard of a host that is cut off. So for as long as the longest cover:
//
//   - a host that can show what it holds goes on with that, and reports in;
//   - every other range rests, under the Meta's floor;
//   - no counter reserves anew while a host that anyone knows of has not reported in.
//
// The operator ends the last two by stating that all hosts are accounted for.
#pragma once

#include <map>
#include <set>
#include <string>

#include "core/records/host_state.h"
#include "core/store/ledger.h"

namespace snowgun {

// Whether the last recovery knew of less cover than the store, or this host, does. A release that
// knows of none leaves it so.
bool is_recovered_in_haste(const Ledger& ledger, const HostState& host_state = {});

// Whether ranges rest until after that time, for hosts that may not have reported in.
bool is_resting(const Meta& meta, UnixTime time) noexcept;

// Whether a range with this ceiling was beyond the reach of every claim before the recovery.
bool proves_holding(const Meta& meta, UnixTime ceiling, Nanos max_offset) noexcept;

// Whether some host may have reserved values in the restored store, before it was recovered. The
// ledger must have every tenure, and none that this host has written since.
bool was_used_unrecovered(const Ledger& ledger, const HostState& host_state, Nanos lease);

// Records those of these hosts that the store has forgotten, as if they served `streams`. It may
// leave some for another call. The ledger must include the host records.
Transaction plan_remembering(const Ledger& ledger, const std::map<std::string, std::string>& hosts,
                             const std::set<std::string>& streams);

// The names of the known hosts that have not reported in, and of earlier runs, which never do. It
// needs the records of both.
std::set<std::string> hosts_missing(const Ledger& ledger);

}  // namespace snowgun
