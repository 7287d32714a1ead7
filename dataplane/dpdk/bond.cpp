#include "dataplane/dpdk/bond.h"

#include <rte_dev.h>
#include <rte_eth_bond.h>
#include <rte_eth_bond_8023ad.h>
#include <rte_version.h>

#include <algorithm>

#include "core/base/text.h"
#include "dataplane/host/bond_arguments.h"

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

// For DPDK: the members that are there, by number. The others are added to `absent`.
std::string with_present_members(const BondArguments& written, std::vector<std::string>& absent) {
  std::vector<std::string> arguments{written.name};
  arguments.insert(arguments.end(), written.others.begin(), written.others.end());
  for (const std::string& name : written.members) {
    if (const auto port = find_member(name)) {
      arguments.push_back(fmt::format("{}={}", member_key, *port));
    } else {
      absent.push_back(name);
    }
  }
  for (const std::string& name : written.primaries) {
    if (const auto port = find_member(name)) arguments.push_back(fmt::format("primary={}", *port));
  }
  return join(arguments, ",");
}

void refuse_flaws(const BondArguments& written, const DataplaneSettings& settings) {
  if (const std::string flaw = written.flaw(settings.device_names()); !flaw.empty())
    throw ConfigError("dataplane.eal: {}", flaw);
}

// A name that DPDK knows is taken as it is, since some cards have several ports.
void refuse_unknown_names(const BondArguments& written, const DataplaneSettings& settings) {
  const auto is_there = [](const std::string& name) { return find_member(name).has_value(); };
  if (!std::ranges::all_of(written.members, is_there) ||
      !std::ranges::all_of(written.primaries, is_there))
    refuse_flaws(written, settings);
}

}  // namespace

std::optional<Bond> Bond::make(const DataplaneSettings& settings) {
  const std::vector<BondArguments> bonds = bonds_in(settings);
  if (bonds.empty()) return std::nullopt;
  if (bonds.size() > 1) throw ConfigError("dataplane.eal names {} bonds; keep one", bonds.size());
  const BondArguments& written = bonds.front();
  refuse_unknown_names(written, settings);

  Bond bond;
  const std::string arguments = with_present_members(written, bond.absent_);
  const std::size_t present = written.members.size() - bond.absent_.size();
  if (present == 0 && !bond.absent_.empty())
    throw Error("DPDK found none of the bond's members; see its messages above");
  // It takes its members, and their capabilities, only as it is first configured.
  const rte_eth_conf plain{};
  if (rte_dev_probe(arguments.c_str()) != 0 ||
      rte_eth_dev_get_port_by_name(written.name.c_str(), &bond.id_) != 0 ||
      rte_eth_dev_configure(bond.id_, 1, 1, &plain) != 0) {
    refuse_flaws(written, settings);
    throw ConfigError("DPDK refused the bond's arguments in dataplane.eal; see its messages above");
  }
  bond.members_.resize(RTE_MAX_ETHPORTS);
  bond.members_.resize(std::max(get_members(bond.id_, bond.members_.data(), RTE_MAX_ETHPORTS), 0));
  if (bond.members_.size() != present)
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
