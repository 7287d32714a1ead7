#include "control/store/zookeeper/history.h"

#include <utility>

namespace snowgun::zk {

void History::begin_pass() {
  instant_ = newest_;
  // A merge keeps what the target has, which is the newer.
  present_.records.merge(earlier_.records);
  present_.removals.merge(earlier_.removals);
  earlier_ = std::exchange(present_, {});
}

void History::note_record(const std::string& path, const RecordReading& reading) {
  if (reading.node.stat) newest_ = std::max(newest_, reading.node.stat->modified);
  present_.records[path] = reading.node;
  note_directory(parent_of(path), reading.directory);
}

void History::note_directory(const std::string& path, const std::optional<NodeStat>& stat) {
  if (stat) newest_ = std::max(newest_, stat->children_changed);
  present_.removals[path] = stat ? stat->removals : 0;
}

bool History::has_lost_no_child(const std::string& path,
                                const std::optional<NodeStat>& stat) const {
  // Directories are never deleted, so one that is absent always was.
  if (!stat || stat->children_changed <= instant_) return true;
  const auto before = earlier_.removals.find(path);
  return stat->removals == (before == earlier_.removals.end() ? 0 : before->second);
}

const Node* History::at_instant(const std::string& path, const RecordReading& reading) const {
  static const Node absent;
  const std::optional<NodeStat>& stat = reading.node.stat;
  if (!stat || stat->created > instant_)
    return has_lost_no_child(parent_of(path), reading.directory) ? &absent : nullptr;
  if (stat->modified <= instant_) return &reading.node;
  const auto before = earlier_.records.find(path);
  if (before == earlier_.records.end()) return nullptr;
  const std::optional<NodeStat>& was = before->second.stat;
  const bool changed_once =
      was && was->created == stat->created && std::int64_t{was->version} + 1 == stat->version;
  return changed_once ? &before->second : nullptr;
}

}  // namespace snowgun::zk
