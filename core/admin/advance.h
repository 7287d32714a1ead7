// Raises a stream's ceilings or its counters in the store. Hosts follow a little later.
#pragma once

#include "core/admin/counters.h"

namespace snowgun {

// Each returns the stream's key, and throws Error if this store may not serve the stream.

// Says that it is no rename, so that hosts do not hold it back. An advance does not say so.
std::string create_stream(StoreEditor& store, const StreamSpec& spec);

// Puts a ceiling of `time` on all of the stream's workers, held or free.
std::string advance_ceilings(StoreEditor& store, const StreamSpec& spec, UnixTime time);

struct CounterAdvance {
  CounterLevels levels;
  std::string adopted;    // unless empty, added to StreamRecord::adopted
  bool reclaims = false;  // a counter that a lost store still has may be served here
};
std::string advance_counters(StoreEditor& store, const StreamSpec& spec,
                             const CounterAdvance& advance);

}  // namespace snowgun
