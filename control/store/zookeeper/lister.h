// Remembers directories, so that one whose children are unchanged costs a stat and no listing.
// Zxids repeat after a restore, so it serves one connection, which must not reconnect.
#pragma once

#include <map>
#include <memory>

#include "control/store/zookeeper/connection.h"

namespace snowgun::zk {

struct Listing {
  std::optional<NodeStat> stat;
  std::vector<Entry> entries;
};

class Lister {
 public:
  using Listings = std::vector<std::shared_ptr<const Listing>>;

  Listings list(Connection& connection, const Paths& paths, const std::vector<Entry>& directories);

 private:
  std::map<std::string, std::shared_ptr<const Listing>> known_;  // by path
  std::size_t entries_ = 0;
};

}  // namespace snowgun::zk
