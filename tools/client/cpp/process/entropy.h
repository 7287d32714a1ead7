// Random bits from the system's CSPRNG, fetched a page at a time.
#pragma once

#include "core/base/bytes.h"

namespace snowgun {

Uint128 secure_random();

}  // namespace snowgun
