#include "dataplane/host/eal_flaws.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/base/text.h"
#include "dataplane/host/bond_arguments.h"

namespace snowgun {
namespace {

bool may_own_ports(std::string_view device) {
  return is_bond(device) || device.starts_with("net_failsafe") ||
         device.starts_with("net_vdev_netvsc");
}

// DPDK also has virtual devices for ciphers, events and the like.
std::vector<std::string> network_devices(const DataplaneSettings& settings) {
  std::vector<std::string> devices = settings.pci_devices();
  for (const std::string& name : settings.device_names()) {
    if (name.starts_with("net_") || name.starts_with("eth_") || name.starts_with("virtio_user"))
      devices.push_back(name);
  }
  return devices;
}

}  // namespace

std::string flaw_of_eal(const DataplaneSettings& settings) {
  const std::vector<std::string> devices = network_devices(settings);
  if (devices.empty()) return "no network device is named with \"-a\" or \"--vdev\"";
  if (devices.size() > 1 && std::ranges::none_of(devices, may_own_ports))
    return fmt::format("{} are named, and no bond of them", join(devices));
  for (const std::string& device : settings.virtual_devices()) {
    if (takes_a_kernel_interface(device) && device.find(",iface=") == std::string::npos)
      return fmt::format("{} has no \"iface=\"", quote(device));
  }
  const std::vector<BondArguments> bonds = bonds_in(settings);
  if (bonds.size() > 1) return fmt::format("it names {} bonds; keep one", bonds.size());
  return bonds.empty() ? "" : bonds.front().flaw(devices);
}

std::vector<std::string> devices_left_out(const DataplaneSettings& settings) {
  const std::vector<BondArguments> bonds = bonds_in(settings);
  if (bonds.empty()) return {};
  std::vector<std::string> devices = network_devices(settings);
  std::erase_if(devices, may_own_ports);
  for (const std::string& member : bonds.front().members) {
    if (to_unsigned(member)) return {};  // only DPDK knows which that is
    std::erase(devices, device_of_port(member));
  }
  return devices;
}

}  // namespace snowgun
