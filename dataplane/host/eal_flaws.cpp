#include "dataplane/host/eal_flaws.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "core/base/text.h"

namespace snowgun {
namespace {

std::string flaw_of_bond(std::string_view bond, const std::vector<std::string>& devices) {
  std::set<std::string> members;
  for (const std::string_view setting : split(bond, ",")) {
    if (!setting.starts_with("member=") && !setting.starts_with("slave=")) continue;
    const std::string_view value = setting.substr(setting.find('=') + 1);
    const std::string name = full_device_name(value);
    if (!members.insert(name).second) return fmt::format("the bond has {} twice", quote(value));
    // A number is a port's, which only DPDK knows.
    if (!to_unsigned(name) && std::ranges::count(devices, name) == 0)
      return fmt::format("the bond's member {} is not named with \"-a\" or \"--vdev\"",
                         quote(value));
  }
  return members.empty() ? "the bond has no member" : "";
}

bool may_own_ports(std::string_view device) {
  return is_bond(device) || device.starts_with("net_failsafe") ||
         device.starts_with("net_vdev_netvsc");
}

}  // namespace

bool is_bond(std::string_view virtual_device) {
  return virtual_device.starts_with("net_bonding") || virtual_device.starts_with("eth_bond");
}

std::string flaw_of_eal(const DataplaneSettings& settings) {
  const std::vector<std::string> devices = settings.device_names();
  if (devices.empty()) return "no device is named with \"-a\" or \"--vdev\"";
  if (devices.size() > 1 && std::ranges::none_of(devices, may_own_ports))
    return fmt::format("{} are named, and no bond of them", join(devices));
  for (const std::string& device : settings.virtual_devices()) {
    if (device.starts_with("net_af_") && device.find(",iface=") == std::string::npos)
      return fmt::format("{} has no \"iface=\"", quote(device));
    if (!is_bond(device)) continue;
    if (std::string flaw = flaw_of_bond(device, devices); !flaw.empty()) return flaw;
  }
  return "";
}

}  // namespace snowgun
