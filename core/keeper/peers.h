// What a host does about the others in the ledger: tidy up after them, and compare clocks.
#pragma once

#include <string>

#include "core/ledger/ledger.h"

namespace snowgun {

// Closes tenures whose leases have ended, which fixes their ceilings for good and lets their ranges
// be claimed, and deletes closed ones that nothing needs any more. No writes if all is tidy.
Transaction plan_tidying(const Ledger& ledger);

struct PeerClocks {
  std::size_t hosts = 1;  // live ones that trust their clocks, this one included
  Nanos ahead_by{};       // this host's clock minus the median
};

PeerClocks compare_clocks(const Ledger& ledger, const std::string& own_token, UnixTime now);

}  // namespace snowgun
