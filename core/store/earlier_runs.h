// A host that starts with no right to resume cannot tell a reboot from a clone of its disk. Unless
// its earlier run stopped cleanly, that run may still be serving, and this one cannot answer for
// it. So the store keeps its last tenure, until an operator says that it is dead.
#pragma once

#include <set>
#include <string>

#include "core/store/ledger.h"

namespace snowgun {

// What goes with the first write of a tenure of this line. The ledger must have every tenure, and
// the host's own records.
Transaction plan_noting_earlier_run(const Ledger& ledger, const std::string& host,
                                    const std::string& line);

// For messages: those that may be serving later than `time`, by the names of their hosts.
std::set<std::string> earlier_runs(const Ledger& ledger, UnixTime time);

// No writes for a host of which two runs have leases.
Transaction plan_forgetting_earlier_runs(const Ledger& ledger, const std::string& name);

}  // namespace snowgun
