// What `snowgun leases` prints: who holds which workers, and until when.
#pragma once

#include <string>

#include "core/store/ledger.h"

namespace snowgun {

// A table, or a JSON object a line.
std::string list_leases(const Ledger& ledger, bool as_json);

}  // namespace snowgun
