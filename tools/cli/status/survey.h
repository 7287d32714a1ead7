// Finds a cluster's hosts, and fetches each one's /status.
#pragma once

#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "control/config/config.h"

namespace snowgun {

using Json = nlohmann::json;

struct SurveyedHost {
  std::string admin;      // empty if it is not known
  std::string name;       // by the store; empty if the host was named by its address
  std::string id;         // the same
  bool has_lease = true;  // by the store
  Json status;            // null if there is a problem
  std::string problem;
  Nanos ahead_by{};  // of this machine's clock
};

// Every host that the store has: running, or stopped without a word. Throws Error.
std::vector<SurveyedHost> hosts_in_store(const Config& config);

// Fetches them side by side. A host that is listed twice is then kept once.
void survey(std::vector<SurveyedHost>& hosts);

// A server's words are data: they may not steer the terminal. "-" if there is no such field.
std::string field(const Json& object, const char* name);

}  // namespace snowgun
