// How one stream stands on this host, as the lease keeper sees it.
#pragma once

#include <string>
#include <vector>

#include "core/serve/permit.h"

namespace snowgun {

struct StreamReport {
  std::vector<Permit> permits;  // one a core
  std::string conflict;         // why what is stored forbids serving it, if it does

  // Snowflake streams.
  bool pool_full = false;
  WorkerPool skipped;  // free, but with ceilings too far ahead to wait for

  // Counters and codes.
  double counter_used = 0;  // the share reserved, of the fullest counter that this host has met
  std::uint64_t tenants = 0;
  bool stocked = false;  // the cores have been given blocks
};

}  // namespace snowgun
