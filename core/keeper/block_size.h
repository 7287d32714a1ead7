// How large a counter's next block should be. Only values that were granted count toward it.
#pragma once

#include "core/serve/block_cache.h"

namespace snowgun {

struct BlockTimes {
  BootTime now;
  BootTime asked_at;  // or a little before
  Nanos refill_time;  // from the core's asking to its having this block
  Nanos horizon;      // that a block should last, once that much has been used
};

// `remaining` is how many positions nobody has reserved.
std::uint64_t block_size(const RefillRequest& request, std::uint64_t remaining,
                         const BlockTimes& times);

}  // namespace snowgun
