// Reads a transaction's keys, prefixes and pages as they were at one instant. ZooKeeper has no such
// read, so this makes passes over them until History can vouch for every node in one.
#pragma once

#include <map>
#include <memory>

#include "control/store/zookeeper/connection.h"
#include "core/ledger/store_protocol.h"

namespace snowgun::zk {

struct Listing {
  std::optional<NodeStat> stat;
  std::vector<Entry> entries;
};

// Remembers directories, so that one whose children are unchanged costs a stat and no listing.
// Zxids repeat after a restore, so it serves one connection, which must not reconnect.
class Lister {
 public:
  using Listings = std::vector<std::shared_ptr<const Listing>>;

  Listings list(Connection& connection, const Paths& paths, const std::vector<Entry>& directories);

 private:
  std::map<std::string, std::shared_ptr<const Listing>> known_;  // by path
  std::size_t entries_ = 0;
};

// The instant is not before `earliest`, which the connection's server must have reached.
Records read_snapshot(Connection& connection, const Paths& paths, Lister& lister,
                      const Transaction& transaction, Zxid earliest);

// Of a snapshot that has more than the transaction reads, what it does read.
Records select_read(const Transaction& transaction, const Records& records);

}  // namespace snowgun::zk
