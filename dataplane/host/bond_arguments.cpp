#include "dataplane/host/bond_arguments.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/base/text.h"

namespace snowgun {
namespace {

BondArguments parse_bond(std::string_view device) {
  BondArguments bond;
  for (const std::string_view setting : split(device, ",")) {
    const std::string_view key = setting.substr(0, setting.find('='));
    const std::string_view value = setting.substr(setting.find('=') + 1);
    if (bond.name.empty()) {
      bond.name = setting;
    } else if (key == "member" || key == "slave") {  // so that one file serves with any DPDK
      bond.members.push_back(full_device_name(value));
    } else if (key == "primary") {
      bond.primaries.push_back(full_device_name(value));
    } else {
      bond.others.emplace_back(setting);
    }
  }
  return bond;
}

// Only DPDK knows which port has a number.
bool is_number(const std::string& port) { return to_unsigned(port).has_value(); }

std::string flaw_of_names(const BondArguments& bond, const std::vector<std::string>& devices) {
  if (bond.members.empty()) return "the bond has no member";
  for (const std::string& member : bond.members) {
    if (std::ranges::count(bond.members, member) > 1)
      return fmt::format("the bond has {} twice", quote(member));
  }
  for (const auto* ports : {&bond.members, &bond.primaries}) {
    for (const std::string& port : *ports) {
      if (is_number(port) || std::ranges::count(devices, device_of_port(port)) > 0) continue;
      return fmt::format("the bond's {} {} is not named with \"-a\" or \"--vdev\"",
                         ports == &bond.members ? "member" : "primary", quote(port));
    }
  }
  return "";
}

std::string flaw_of_primary(const BondArguments& bond) {
  if (bond.primaries.size() > 1) return "the bond has more than one primary";
  if (bond.primaries.empty() || std::ranges::any_of(bond.members, is_number)) return "";
  const std::string& primary = bond.primaries.front();
  if (is_number(primary) || std::ranges::count(bond.members, primary) > 0) return "";
  return fmt::format("the bond's primary {} is not among its members", quote(primary));
}

std::string flaw_of_mode(const BondArguments& bond) {
  constexpr std::uint64_t lacp = 4;
  constexpr std::uint64_t last_mode = 6;
  std::vector<std::uint64_t> modes;
  for (const std::string_view setting : bond.others) {
    const std::string_view value = setting.substr(setting.find('=') + 1);
    if (setting.starts_with("mode=")) modes.push_back(to_unsigned(value).value_or(last_mode + 1));
    if (setting.starts_with("xmit_policy=") && value != "l2" && value != "l23" && value != "l34")
      return fmt::format("the bond's xmit_policy is {}; write l2, l23 or l34", quote(value));
  }
  if (modes.size() != 1 || modes.front() > last_mode)
    return "the bond needs one mode, such as mode=4 for LACP or mode=1 for active-backup";
  for (const std::string& member : bond.members) {
    if (modes.front() != lacp && member.starts_with("net_af_xdp"))
      return fmt::format("{} cannot change its MAC, as a member must unless the mode is 4", member);
  }
  return "";
}

}  // namespace

bool is_bond(std::string_view virtual_device) {
  return virtual_device.starts_with("net_bonding") || virtual_device.starts_with("eth_bond");
}

std::string BondArguments::flaw(const std::vector<std::string>& devices) const {
  if (std::string found = flaw_of_names(*this, devices); !found.empty()) return found;
  if (std::string found = flaw_of_primary(*this); !found.empty()) return found;
  return flaw_of_mode(*this);
}

std::vector<BondArguments> bonds_in(const DataplaneSettings& settings) {
  std::vector<BondArguments> bonds;
  for (const std::string& device : settings.virtual_devices()) {
    if (is_bond(device)) bonds.push_back(parse_bond(device));
  }
  return bonds;
}

}  // namespace snowgun
