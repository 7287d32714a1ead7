// DPDK's runtime, its "environment abstraction layer". A process can start it only once.
#pragma once

#include <string>
#include <vector>

#include "core/serve/dataplane_settings.h"

namespace snowgun {

class Eal {
 public:
  // Probes the devices that the settings name, and no other. A bond is left to `Bond::make`.
  explicit Eal(const DataplaneSettings& settings);
  Eal(const Eal&) = delete;
  Eal& operator=(const Eal&) = delete;
  ~Eal();

  // The CPUs behind an entry of `cores`: itself, unless the arguments map lcores elsewhere.
  [[nodiscard]] std::vector<unsigned> cpus_of(unsigned core) const;

 private:
  std::vector<std::string> arguments_;  // DPDK keeps pointers to them
  bool maps_lcores_;
};

}  // namespace snowgun
