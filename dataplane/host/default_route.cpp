#include "dataplane/host/default_route.h"

#include <algorithm>
#include <fstream>
#include <iterator>

#include "core/base/errors.h"
#include "core/base/text.h"
#include "dataplane/host/interfaces.h"
#include "dataplane/host/pci_nic.h"

namespace snowgun {
namespace {

// With the interfaces beneath it, if it is a bond, a bridge or a VLAN.
void add_with_lower(const std::string& name, const HostFiles& host, std::set<std::string>& names) {
  if (!names.insert(name).second) return;
  for (const std::string& entry : host.names_in("sys/class/net/" + name)) {
    if (entry.starts_with("lower_")) add_with_lower(entry.substr(6), host, names);
  }
}

// From /proc and not by netlink, since the host may be a copy of another's files.
std::set<std::string> default_route_interfaces(const HostFiles& host) {
  std::set<std::string> names;
  std::string line;
  // Its columns: interface, destination, gateway, flags, two counts, metric, mask.
  for (std::ifstream routes(host.root / "proc/net/route"); std::getline(routes, line);) {
    const auto columns = split(line, "\t ");
    if (columns.size() > 7 && columns[7] == "00000000")
      add_with_lower(std::string(columns[0]), host, names);
  }
  // Its columns: destination, prefix length, and last of ten, the interface.
  for (std::ifstream routes(host.root / "proc/net/ipv6_route"); std::getline(routes, line);) {
    const auto columns = split(line, " ");
    if (columns.size() == 10 && columns[1] == "00" && columns[9] != "lo")
      add_with_lower(std::string(columns[9]), host, names);
  }
  return names;
}

// AF_XDP would take the host's frames too. With AF_PACKET, both would answer them.
void refuse_addressed_interfaces(const DataplaneSettings& settings) {
  DataplaneSettings taking;
  std::ranges::copy_if(settings.virtual_devices(), std::back_inserter(taking.eal),
                       takes_a_kernel_interface);
  if (taking.eal.empty()) return;
  const Interfaces host;
  for (const std::string& name : taking.kernel_interfaces()) {
    const Interface* interface = host.named(name);
    if (interface == nullptr) continue;
    for (const Interface* user : host.users_of(*interface)) {
      if (user->addresses.empty()) continue;
      throw ConfigError(
          "{} carries this host's own address {}, and DPDK would disturb its traffic; share the "
          "interface with driver = \"xdp\", or name one that the host does not use in "
          "dataplane.eal",
          quote(name), user->addresses.front().text());
    }
  }
}

}  // namespace

std::optional<std::string> default_route_among(const std::set<std::string>& interfaces,
                                               const HostFiles& host) {
  for (const std::string& name : default_route_interfaces(host)) {
    if (interfaces.contains(name)) return name;
  }
  return std::nullopt;
}

void refuse_hosts_own_port(const DataplaneSettings& settings, const HostFiles& host) {
  const std::vector<std::string> named = settings.kernel_interfaces();
  std::set<std::string> wanted(named.begin(), named.end());
  for (const std::string& device : settings.pci_devices())
    wanted.merge(PciNic(host, device).interfaces());
  if (const auto name = default_route_among(wanted, host)) {
    throw ConfigError(
        "{} carries this host's default route, and taking it could cut the host off; "
        "name another port in dataplane.eal, or share this one with driver = \"xdp\"",
        quote(*name));
  }
  if (host.is_this_host()) refuse_addressed_interfaces(settings);
}

}  // namespace snowgun
