// Reads a transaction's keys, prefixes and pages as they were at one instant. ZooKeeper has no such
// read, so this makes passes over them until History can vouch for every node in one.
#pragma once

#include "control/store/zookeeper/lister.h"
#include "core/kv/store_protocol.h"

namespace snowgun::zk {

// The instant is not before `earliest`, which the connection's server must have reached.
Records read_snapshot(Connection& connection, const Paths& paths, Lister& lister,
                      const Transaction& transaction, Zxid earliest);

// Of a snapshot that has more than the transaction reads, what it does read.
Records select_read(const Transaction& transaction, const Records& records);

}  // namespace snowgun::zk
