// What reads made at different times prove about the tree at one instant.
//
// The instant is a zxid that the server has reached before a pass of reads begins. A node that was
// last changed by then reads as it did then. One that has changed exactly once since an earlier
// pass, and after the instant, read then as it did in that pass. So a second pass settles a ledger
// of any size, as long as no record is written twice within the two.
#pragma once

#include <map>

#include "control/store/zookeeper/connection.h"

namespace snowgun::zk {

struct RecordReading {
  Node node;
  std::optional<NodeStat> directory;  // read after the node
};

class History {
 public:
  explicit History(Zxid earliest) noexcept : newest_(earliest) {}

  // Sets the instant to the newest zxid noted. What has been noted is from now on the earlier pass.
  void begin_pass();
  void note_record(const std::string& path, const RecordReading& reading);
  void note_directory(const std::string& path, const std::optional<NodeStat>& stat);

  // Whether the directory still has every child that it had at the instant.
  [[nodiscard]] bool has_lost_no_child(const std::string& path,
                                       const std::optional<NodeStat>& stat) const;
  // The node as it was at the instant, or null if that cannot be told.
  [[nodiscard]] const Node* at_instant(const std::string& path, const RecordReading& reading) const;

 private:
  struct Pass {
    std::map<std::string, Node> records;
    std::map<std::string, std::uint32_t> removals;  // of each directory
  };

  Zxid newest_;
  Zxid instant_ = 0;
  Pass earlier_;
  Pass present_;
};

}  // namespace snowgun::zk
