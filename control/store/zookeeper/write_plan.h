// Turns a transaction's conditions and writes into one multi.
//
// A multi can compare only versions. So the values are read and compared here, and the multi checks
// that each node is still the one that was read. A node's version alone does not show that:
//
//   it may have been                       so the multi also checks
//   deleted, and made again                the key's count of deletions, which each deletion raises
//   ended with its session, and made again its owner's node under sessions/
//   restored from a backup, and changed    our own session's node, written just after the reads
#pragma once

#include "control/store/zookeeper/connection.h"
#include "core/kv/store_protocol.h"

namespace snowgun::zk {

bool holds(const Condition& condition, const Records& records);

// Nothing if a condition is false in what was read, which may be stale. The multi must be sent in
// the session of the writes' lease. A newer plan on this connection makes it fail, and so does the
// connection's end. Its verdict has the zxid at which it was applied.
std::optional<Multi> plan_writes(Connection& connection, const Paths& paths,
                                 const Transaction& transaction);

// Makes the session's node, and any that are missing above it.
void announce_session(Connection& connection, const Paths& paths);

}  // namespace snowgun::zk
