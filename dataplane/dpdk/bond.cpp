#include "dataplane/dpdk/bond.h"

#include <rte_dev.h>
#include <rte_eth_bond.h>
#include <rte_eth_bond_8023ad.h>
#include <rte_version.h>

#include <algorithm>

#include "core/base/text.h"
#include "dataplane/host/eal_flaws.h"

namespace snowgun {
namespace {

// DPDK 23.11 renamed a bond's "slaves" to "members", in its functions and in its arguments.
#if RTE_VERSION >= RTE_VERSION_NUM(23, 11, 0, 0)
constexpr auto get_members = rte_eth_bond_members_get;
constexpr auto get_lacp_state = rte_eth_bond_8023ad_member_info;
using LacpState = struct rte_eth_bond_8023ad_member_info;
constexpr std::string_view member_key = "member";
#else
constexpr auto get_members = rte_eth_bond_slaves_get;
constexpr auto get_lacp_state = rte_eth_bond_8023ad_slave_info;
using LacpState = struct rte_eth_bond_8023ad_slave_info;
constexpr std::string_view member_key = "slave";
#endif

// By DPDK's number for the mode.
constexpr std::array<std::string_view, 7> mode_names{
    "round-robin", "active-backup", "balance", "broadcast", "lacp", "tlb", "alb"};

// A member is named by its device, or by its port's number.
std::optional<PortId> find_member(const std::string& name) {
  if (PortId port = 0; rte_eth_dev_get_port_by_name(name.c_str(), &port) == 0) return port;
  const std::uint64_t number = to_unsigned(name).value_or(RTE_MAX_ETHPORTS);
  if (number < RTE_MAX_ETHPORTS && rte_eth_dev_is_valid_port(static_cast<PortId>(number)) != 0)
    return static_cast<PortId>(number);
  return std::nullopt;
}

bool takes_a_mac(PortId port) {
  rte_ether_addr own{};
  rte_eth_macaddr_get(port, &own);
  return rte_eth_dev_default_mac_addr_set(port, &own) != -ENOTSUP;
}

struct BondArguments {
  std::vector<std::string> kept;  // the bond's name, then its settings
  std::size_t present = 0;
  std::vector<std::string> absent;
};

BondArguments without_absent_members(std::string_view device, const DataplaneSettings& settings) {
  const std::vector<std::string> devices = settings.device_names();
  BondArguments arguments;
  for (const std::string_view setting : split(device, ",")) {
    const std::string_view key = setting.substr(0, setting.find('='));
    const std::string_view value = setting.substr(setting.find('=') + 1);
    const std::string name = full_device_name(value);
    // Either word, so that one configuration serves on hosts with either DPDK.
    const bool is_member = key == "member" || key == "slave";
    if (!is_member && key != "primary") {
      arguments.kept.emplace_back(setting);
    } else if (const auto port = find_member(name)) {
      arguments.kept.push_back(fmt::format("{}={}", is_member ? member_key : key, *port));
      arguments.present += is_member ? 1 : 0;
    } else if (std::ranges::count(devices, name) == 0) {
      throw ConfigError("the bond's {} {} is not named in dataplane.eal with \"-a\" or \"--vdev\"",
                        key, quote(value));
    } else if (is_member) {
      arguments.absent.push_back(name);
    }
  }
  return arguments;
}

}  // namespace

std::optional<Bond> Bond::make(const DataplaneSettings& settings) {
  std::vector<std::string> devices = settings.virtual_devices();
  std::erase_if(devices, [](const std::string& each) { return !is_bond(each); });
  if (devices.empty()) return std::nullopt;
  if (devices.size() > 1)
    throw ConfigError("dataplane.eal names {} bonds; keep one", devices.size());

  BondArguments arguments = without_absent_members(devices.front(), settings);
  if (arguments.present == 0 && !arguments.absent.empty())
    throw Error("DPDK found none of the bond's members; see its messages above");
  Bond bond;
  bond.absent_ = std::move(arguments.absent);
  // It takes its members, and their capabilities, only as it is first configured.
  const rte_eth_conf plain{};
  if (rte_dev_probe(join(arguments.kept, ",").c_str()) != 0 ||
      rte_eth_dev_get_port_by_name(arguments.kept.front().c_str(), &bond.id_) != 0 ||
      rte_eth_dev_configure(bond.id_, 1, 1, &plain) != 0) {
    throw ConfigError("DPDK refused the bond; give it a mode and members in dataplane.eal");
  }
  bond.members_.resize(RTE_MAX_ETHPORTS);
  bond.members_.resize(std::max(get_members(bond.id_, bond.members_.data(), RTE_MAX_ETHPORTS), 0));
  if (bond.members_.size() != arguments.present)
    throw Error("the bond did not take all of its members; see DPDK's messages above");
  for (const PortId member : bond.members_) {
    if (!bond.is_lacp() && !takes_a_mac(member)) {
      throw ConfigError("{} cannot change its MAC, as a member must unless the mode is 4",
                        port_name(member));
    }
  }
  return bond;
}

std::string_view Bond::mode() const { return mode_names.at(rte_eth_bond_mode_get(id_)); }

bool Bond::is_lacp() const { return rte_eth_bond_mode_get(id_) == BONDING_MODE_8023AD; }

LinkState Bond::state_of(PortId member) const {
  if (rte_eth_bond_mode_get(id_) == BONDING_MODE_ACTIVE_BACKUP)
    return rte_eth_bond_primary_get(id_) == member ? LinkState::up : LinkState::standby;
  if (!is_lacp()) return LinkState::up;
  constexpr std::uint8_t both_ways = STATE_COLLECTING | STATE_DISTRIBUTING;
  LacpState lacp{};
  const bool agreed = get_lacp_state(id_, member, &lacp) == 0 &&
                      (lacp.actor_state & both_ways) == both_ways &&
                      (lacp.partner_state & STATE_COLLECTING) != 0;
  return agreed ? LinkState::up : LinkState::no_partner;
}

void Bond::open_filters() const {
  // An LACP bond takes a broadcast, and so ARP, for multicast. Its members keep their own MACs, so
  // all but the first would drop what is sent to the bond's.
  rte_eth_allmulticast_enable(id_);
  if (is_lacp()) rte_eth_promiscuous_enable(id_);
  // When a chosen primary member comes back, DPDK does not hand it the bond's filters.
  for (const PortId member : members_) {
    if (rte_eth_allmulticast_enable(member) != 0) rte_eth_promiscuous_enable(member);
  }
}

}  // namespace snowgun
