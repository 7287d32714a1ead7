// Notices a store that has lost writes, as after a restore or a wipe. Each host counts its commits
// both in the store and in its own memory. Within one generation, the store's count is never lower.
#pragma once

#include <string>

#include "core/ledger/ledger.h"

namespace snowgun {

// Also if another host has noticed, and marked the store.
bool shows_rollback(const Ledger& ledger, const HostMemory& memory);

// Marks the store, which stops every host until `store recover`. No writes if it is marked.
Transaction plan_rollback_mark(const Ledger& ledger, const std::string& noticed_by);

}  // namespace snowgun
