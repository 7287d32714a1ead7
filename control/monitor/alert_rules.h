// Which alerts a snapshot calls for. Each has a section in docs/runbook.md.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "control/monitor/snapshot.h"

namespace snowgun {

struct Alert {
  std::string name;
  bool critical = false;  // ids are being refused or repeated, or soon will be
  std::string summary;
  std::map<std::string, std::string> labels;  // such as `stream` or `core`, where they apply

  [[nodiscard]] const char* severity() const noexcept { return critical ? "critical" : "warning"; }
  [[nodiscard]] std::string runbook_link(const AlertSettings& settings) const;
  // The same for as long as it is the same alert, whatever its summary says.
  [[nodiscard]] std::string key() const;
};

std::vector<Alert> alerts_for(const Snapshot& snapshot);

}  // namespace snowgun
