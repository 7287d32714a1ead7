#include "dataplane/dpdk/port_features.h"

#include <algorithm>

namespace snowgun {
namespace {

using DriverNames = std::initializer_list<std::string_view>;

// DPDK has one capability for UDP checksums, which ena, for one, claims though it does only IPv4's.
const DriverNames drivers_with_ipv6_checksums{
    "mlx5_pci", "net_bnxt", "net_e1000_igb", "net_e1000_igb_vf", "net_i40e",
    "net_iavf", "net_ice",  "net_ixgbe",     "net_ixgbe_vf",     "net_virtio"};

// While their VLAN filter is off, these take every tag. Others, such as virtual functions and
// virtio, may take only those that have been added to it.
const DriverNames drivers_that_take_every_tag{"mlx5_pci", "net_e1000_em", "net_e1000_igb",
                                              "net_i40e", "net_ice",      "net_ixgbe"};

// Without RSS, what lies behind these still chooses a queue: the kernel, a hypervisor or a peer.
const DriverNames drivers_that_spread{"net_af_packet", "net_af_xdp", "net_memif",      "net_pcap",
                                      "net_tap",       "net_virtio", "net_virtio_user"};

constexpr std::uint64_t rx_sums = RTE_ETH_RX_OFFLOAD_IPV4_CKSUM | RTE_ETH_RX_OFFLOAD_UDP_CKSUM;
constexpr std::uint64_t tx_sums = RTE_ETH_TX_OFFLOAD_IPV4_CKSUM | RTE_ETH_TX_OFFLOAD_UDP_CKSUM;

bool are_all_among(const std::vector<PortId>& devices, DriverNames names) {
  return std::ranges::all_of(devices, [&](PortId device) {
    return std::ranges::count(names, std::string_view(port_info(device).driver_name)) > 0;
  });
}

// UDP ports come first: hashing addresses alone puts all of one client host on one core.
Spread choose_hashes(std::uint64_t offered, const std::vector<Endpoint>& listen,
                     rte_eth_conf& configuration) {
  std::uint64_t chosen = 0;
  Spread worst = Spread::udp_ports;
  for (const Endpoint& endpoint : listen) {
    const bool v4 = endpoint.address.is_v4();
    const std::uint64_t on_ports =
        offered & (v4 ? RTE_ETH_RSS_NONFRAG_IPV4_UDP : RTE_ETH_RSS_NONFRAG_IPV6_UDP);
    const std::uint64_t on_addresses = offered & (v4 ? RTE_ETH_RSS_IPV4 : RTE_ETH_RSS_IPV6);
    chosen |= on_ports != 0 ? on_ports : on_addresses;
    if (on_ports == 0)
      worst = std::max(worst, on_addresses != 0 ? Spread::addresses : Spread::none);
  }
  configuration.rx_adv_conf.rss_conf.rss_hf = chosen;
  if (chosen != 0) configuration.rxmode.mq_mode = RTE_ETH_MQ_RX_RSS;
  return worst;
}

}  // namespace

std::vector<std::string> PortFeatures::offload_names() const {
  std::vector<std::string> names;
  for (const auto& [is_on, name] :
       {std::pair{(configuration.rxmode.offloads & rx_sums) != 0, "rx_checksums"},
        {sends_ipv4_checksums, "tx_checksums_ipv4"},
        {sends_ipv6_checksums, "tx_checksums_ipv6"},
        {(configuration.txmode.offloads & RTE_ETH_TX_OFFLOAD_MBUF_FAST_FREE) != 0, "fast_free"},
        {filters_vlans, "vlan_filter"}}) {
    if (is_on) names.emplace_back(name);
  }
  return names;
}

PortFeatures choose_features(PortId port, const std::vector<PortId>& members,
                             const DataplaneSettings& settings) {
  const rte_eth_dev_info info = port_info(port);
  const std::vector<PortId> devices = members.empty() ? std::vector{port} : members;
  PortFeatures features;
  std::uint64_t& receiving = features.configuration.rxmode.offloads;
  std::uint64_t& sending = features.configuration.txmode.offloads;

  if (settings.checksum_offload) receiving = info.rx_offload_capa & rx_sums;
  if (settings.checksum_offload && (info.tx_offload_capa & tx_sums) == tx_sums) {
    sending = tx_sums;
    features.sends_ipv4_checksums = true;
    features.sends_ipv6_checksums = are_all_among(devices, drivers_with_ipv6_checksums);
  }
  // It needs every buffer of a queue to be from one pool, and a bond sends frames of its own.
  if (members.empty()) sending |= info.tx_offload_capa & RTE_ETH_TX_OFFLOAD_MBUF_FAST_FREE;

  features.filters_vlans = settings.vlan != 0 &&
                           (info.rx_offload_capa & RTE_ETH_RX_OFFLOAD_VLAN_FILTER) != 0 &&
                           !are_all_among(devices, drivers_that_take_every_tag);
  if (features.filters_vlans) receiving |= RTE_ETH_RX_OFFLOAD_VLAN_FILTER;

  if (settings.core_count() > 1) {
    features.spread =
        choose_hashes(info.flow_type_rss_offloads, settings.listen, features.configuration);
    if (features.spread == Spread::none && are_all_among(devices, drivers_that_spread))
      features.spread = Spread::device;
  }
  return features;
}

}  // namespace snowgun
