// A host that starts with no right to resume cannot tell a reboot from a clone of its disk. Unless
// its earlier run stopped cleanly, that run may still be serving, and this one cannot answer for
// it. So a run never overwrites or deletes a host's record that another line wrote. It sets that
// record aside, until an operator says that its run is dead.
#pragma once

#include <optional>
#include <set>
#include <string>

#include "core/store/ledger.h"

namespace snowgun {

// Writes a host's record for a run of this line, or with none, deletes it. The ledger should have
// every tenure, and the host's own records.
Transaction plan_host_record(const Ledger& ledger, const std::string& host, const std::string& line,
                             const std::optional<HostRecord>& record);

// What messages and `snowgun forget` call it.
std::string name_of_earlier_run(const std::string& host_name);

// By those names, the ones that may be serving later than `time`: the stream of this key, or with
// none, any.
std::set<std::string> earlier_runs(const Ledger& ledger, UnixTime time = UnixTime::min(),
                                   const std::string& stream = "");

// No writes if none has this name. Throws ConfigError if one may be a run that has a lease.
Transaction plan_forgetting_earlier_runs(const Ledger& ledger, const std::string& name);

}  // namespace snowgun
