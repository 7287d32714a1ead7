// Logs each alert as it fires and resolves, and hands the firing ones to every Alertmanager.
#pragma once

#include <memory>
#include <vector>

#include "control/monitor/alertmanager.h"

namespace snowgun {

class Alerter {
 public:
  explicit Alerter(const Config& config);

  // From one thread.
  void update(const Snapshot& snapshot);

 private:
  FiringAlerts firing_;
  std::vector<std::unique_ptr<Alertmanager>> receivers_;
};

}  // namespace snowgun
