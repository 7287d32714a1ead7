// For each stream, the clusters whose ids the gateway has used and the servers that it has set
// aside. All clients of a stream share one record, which outlasts them.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "tools/client/cpp/checks/used_clusters.h"

namespace snowgun {

class StreamRecords {
 public:
  struct Record {
    std::string quoted_name;
    std::shared_ptr<UsedClusters> used;
    std::vector<std::string> logged;  // each server's reason; empty unless it is set aside
    std::uint64_t verdicts_logged = 0;
  };

  explicit StreamRecords(std::vector<std::string> servers) : servers_(std::move(servers)) {}

  // It lasts at least as long as a copy of its `used` does. Throws Error past the bound.
  Record& record_for(const std::string& stream);
  // Forgets the stream if no client has it and none of its ids were used.
  void release(const std::string& stream);

  // Logs each server that has been set aside or taken back since the last call.
  void log_changes(Record& record) const;

  [[nodiscard]] const std::vector<std::string>& servers() const noexcept { return servers_; }
  // For how many streams that server is set aside.
  [[nodiscard]] std::size_t times_set_aside(std::size_t server) const;

 private:
  std::vector<std::string> servers_;
  std::map<std::uint32_t, Record> records_;  // by the name on the wire, as servers know them
};

}  // namespace snowgun
