// Finds a cluster's hosts, and reads each one's /status.
#pragma once

#include <nlohmann/json.hpp>
#include <string>
#include <string_view>
#include <vector>

#include "control/config/config.h"

namespace snowgun {

using Json = nlohmann::json;

struct HostStatus {
  std::string admin;
  std::string name;       // by the store; empty if the host was named by its address
  std::string id;         // the same
  bool has_lease = true;  // by the store
  Json status;            // null if there is a problem
  std::string problem;
  Nanos ahead_by{};  // of this machine's clock
};

// Every host that the store has: running, or stopped without a word. Throws Error.
std::vector<HostStatus> hosts_in_store(const Config& config);

// Reads them side by side. A host that is listed twice is then kept once.
void read_statuses(std::vector<HostStatus>& hosts);

// What is said of an answer that is not JSON, or lacks a field.
std::string unreadable_answer(std::string_view from);

// A server's words are data: they may not steer the terminal. "-" if there is no such field.
std::string field(const Json& object, const char* name);

}  // namespace snowgun
