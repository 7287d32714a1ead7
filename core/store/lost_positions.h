// Puts back what a host knows to be reserved in a counter stream, and a recovered store has lost.
// The host does not know whose counter that was, so all of the stream's counters are raised.
#pragma once

#include <optional>
#include <string>

#include "core/records/host_state.h"
#include "core/store/ledger.h"

namespace snowgun {

// The positions from `first` to below `end` may be reserved again.
struct LostPositions {
  std::string key;
  StreamRecord record;               // as it is stored, or would be
  std::vector<std::string> aliases;  // to store with it, if it is not
  std::uint64_t first = 0;
  std::uint64_t end = 0;
  bool can_be_raised = true;  // in this store, now
};

// Sets each stream's Reserved::lost. The ledger must have all of the host's tenures, and none that
// it has written since the recovery.
void note_losses(HostState& host_state, const Ledger& ledger);

// The names of an entry of HostState::reserved, whose records the next two need.
std::vector<std::string> names_reserved(const HostState& host_state, const std::string& name);

// For an entry of HostState::reserved. Nothing if the stream goes on above all that was lost.
std::optional<LostPositions> positions_lost(const Ledger& ledger, const HostState& host_state,
                                            const std::string& name);

// The first that can be raised.
std::optional<LostPositions> next_positions_lost(const Ledger& ledger, const HostState& host_state);

// `voids_blocks` makes hosts drop what they hold, which may have been reserved since the recovery.
Transaction plan_raising(const Ledger& ledger, const LostPositions& lost, bool voids_blocks);

}  // namespace snowgun
