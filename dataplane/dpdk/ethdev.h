// Small wrappers of DPDK's calls on a port, which throw where those return an error.
#pragma once

#include <rte_errno.h>
#include <rte_ethdev.h>

#include <array>
#include <string>

#include "core/base/errors.h"

namespace snowgun {

using PortId = std::uint16_t;

inline void require(int result, std::string_view action) {
  if (result < 0) throw Error("DPDK cannot {}: {}", action, rte_strerror(-result));
}

inline std::string port_name(PortId port) {
  std::array<char, RTE_ETH_NAME_MAX_LEN> name{};
  rte_eth_dev_get_name_by_port(port, name.data());
  return name.data();
}

inline rte_eth_dev_info port_info(PortId port) {
  rte_eth_dev_info info{};
  require(rte_eth_dev_info_get(port, &info), "describe a port");
  return info;
}

}  // namespace snowgun
