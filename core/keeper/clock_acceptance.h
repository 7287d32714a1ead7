// What `snowgun clock accept` involves for the keeper.
#pragma once

#include <functional>
#include <string>

#include "core/keeper/context.h"

namespace snowgun {

struct ClockAcceptance {
  bool needed = false;  // the clock must now be set to the wall clock
  std::string effect;
};

// Prepares for the clock being set to `wall`, and says what that involves. Throws Error if ids
// could not be issued at that time. `read_store` may be called, for the whole ledger as it is now.
ClockAcceptance prepare_for_clock(KeeperContext& host, UnixTime wall, const Moment& moment,
                                  bool dry_run, const std::function<Ledger()>& read_store);

}  // namespace snowgun
