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

}  // namespace

bool is_bond(std::string_view virtual_device) {
  return virtual_device.starts_with("net_bonding") || virtual_device.starts_with("eth_bond");
}

std::string BondArguments::flaw(const std::vector<std::string>& devices) const {
  if (members.empty()) return "the bond has no member";
  for (const std::string& member : members) {
    if (std::ranges::count(members, member) > 1)
      return fmt::format("the bond has {} twice", quote(member));
  }
  for (const auto* ports : {&members, &primaries}) {
    for (const std::string& port : *ports) {
      // A number is a port's, which only DPDK knows.
      if (to_unsigned(port) || std::ranges::count(devices, device_of_port(port)) > 0) continue;
      return fmt::format("the bond's {} {} is not named with \"-a\" or \"--vdev\"",
                         ports == &members ? "member" : "primary", quote(port));
    }
  }
  return "";
}

std::vector<BondArguments> bonds_in(const DataplaneSettings& settings) {
  std::vector<BondArguments> bonds;
  for (const std::string& device : settings.virtual_devices()) {
    if (is_bond(device)) bonds.push_back(parse_bond(device));
  }
  return bonds;
}

}  // namespace snowgun
