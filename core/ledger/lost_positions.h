// Puts back what a host knows to be reserved in a counter stream, and a recovered store has lost.
// The host knows one position for the whole stream, so all of its counters are raised to that.
#pragma once

#include <optional>
#include <string>

#include "core/ledger/ledger.h"
#include "core/records/host_memory.h"

namespace snowgun {

// The positions from `first` to below `end` may be reserved again.
struct LostPositions {
  std::string key;
  StreamRecord record;               // as it is stored, or would be
  std::vector<std::string> aliases;  // to store with it, if it is not
  std::uint64_t first = 0;
  std::uint64_t end = 0;
};

// The names of an entry of HostMemory::reserved, whose records the next two need.
std::vector<std::string> names_reserved(const HostMemory& memory, const std::string& name);

// For an entry of HostMemory::reserved, whatever its generation. Nothing if none is lost, or if
// the stream cannot be raised in this store now.
std::optional<LostPositions> positions_lost(const Ledger& ledger, const HostMemory& memory,
                                            const std::string& name);

// The first such stream that this host has not reserved from since the last recovery.
std::optional<LostPositions> next_positions_lost(const Ledger& ledger, const HostMemory& memory);

// Hosts drop their blocks of the stream once they read it.
Transaction plan_raising(const Ledger& ledger, const LostPositions& lost);

}  // namespace snowgun
