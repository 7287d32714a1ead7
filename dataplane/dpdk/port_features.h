// Chooses a port's offloads and its way of spreading requests, from what its drivers can do.
#pragma once

#include <string>
#include <vector>

#include "core/serve/dataplane_settings.h"
#include "core/serve/port_report.h"
#include "dataplane/dpdk/ethdev.h"

namespace snowgun {

struct PortFeatures {
  rte_eth_conf configuration{};
  Spread spread = Spread::one_queue;
  bool sends_ipv4_checksums = false;
  bool sends_ipv6_checksums = false;
  bool filters_vlans = false;

  [[nodiscard]] std::vector<std::string> offload_names() const;
};

// `members` is empty unless the port is a bond.
PortFeatures choose_features(PortId port, const std::vector<PortId>& members,
                             const DataplaneSettings& settings);

}  // namespace snowgun
