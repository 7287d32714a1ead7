// Random bits from the system's CSPRNG. Both throw Error if it cannot be started.
#pragma once

#include <cstdint>

#include "core/base/bytes.h"

namespace snowgun {

void fill_random(Bytes bytes);

// Differs at every call, in the child of a fork too. After the first call it takes no lock.
std::uint64_t random_seed();

}  // namespace snowgun
