#include "dataplane/dpdk/default_route.h"

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <set>

#include "core/base/errors.h"
#include "core/base/text.h"

namespace snowgun {
namespace {

std::vector<std::string> names_in(const std::filesystem::path& directory) {
  std::vector<std::string> names;
  std::error_code absent;
  for (const auto& entry : std::filesystem::directory_iterator(directory, absent))
    names.push_back(entry.path().filename());
  return names;
}

// With the interfaces beneath it, if it is a bond, a bridge or a VLAN.
void add_with_lower(const std::string& name, const std::filesystem::path& root,
                    std::set<std::string>& names) {
  if (!names.insert(name).second) return;
  for (const std::string& entry : names_in(root / "sys/class/net" / name)) {
    if (entry.starts_with("lower_")) add_with_lower(entry.substr(6), root, names);
  }
}

std::set<std::string> default_route_interfaces(const std::filesystem::path& root) {
  std::set<std::string> names;
  std::string line;
  // Its columns: interface, destination, gateway, flags, two counts, metric, mask.
  for (std::ifstream routes(root / "proc/net/route"); std::getline(routes, line);) {
    const auto columns = split(line, "\t ");
    if (columns.size() > 7 && columns[7] == "00000000")
      add_with_lower(std::string(columns[0]), root, names);
  }
  // Its columns: destination, prefix length, and last of ten, the interface.
  for (std::ifstream routes(root / "proc/net/ipv6_route"); std::getline(routes, line);) {
    const auto columns = split(line, " ");
    if (columns.size() == 10 && columns[1] == "00" && columns[9] != "lo")
      add_with_lower(std::string(columns[9]), root, names);
  }
  return names;
}

}  // namespace

void refuse_default_route(const DataplaneSettings& settings, const std::filesystem::path& root) {
  std::vector<std::string> wanted = settings.kernel_interfaces();
  for (const std::string& device : settings.pci_devices()) {
    const std::filesystem::path directory = root / "sys/bus/pci/devices" / device;
    std::ranges::copy(names_in(directory / "net"), std::back_inserter(wanted));
    for (const std::string& child : names_in(directory)) {
      if (child.starts_with("virtio"))
        std::ranges::copy(names_in(directory / child / "net"), std::back_inserter(wanted));
    }
  }
  const std::set<std::string> needed = default_route_interfaces(root);
  for (const std::string& name : wanted) {
    if (needed.contains(name)) {
      throw ConfigError(
          "{} carries this host's default route, and taking it could cut the host off; "
          "name another port in dataplane.eal, or use the io_uring driver",
          quote(name));
    }
  }
}

}  // namespace snowgun
