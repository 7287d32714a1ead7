#include "dataplane/host/obstacles.h"

#include <fmt/core.h>
#include <linux/capability.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>

#include "core/base/descriptor.h"
#include "core/base/errors.h"
#include "core/base/text.h"
#include "dataplane/host/bond_arguments.h"
#include "dataplane/host/xdp_needs.h"

namespace snowgun {
namespace {

std::string first_unmet(const std::vector<Need>& needs) {
  for (const Need& need : needs) {
    if (!need.is_met && need.is_vital)
      return fmt::format("{}: {}; fix: {}", need.topic, need.state, need.fix);
  }
  return "";
}

std::string not_granted(const std::string& what, std::string_view drop_in) {
  return fmt::format("{}; for the service, fix: {}", what, install_drop_in(drop_in));
}

bool has_capability(int capability) {
  const std::string status = HostFiles{}.read("proc/self/status");
  for (const std::string_view line : split(status, "\n")) {
    if (line.starts_with("CapEff:"))
      return (to_unsigned(trim(line.substr(7)), 16).value_or(0) >> capability & 1) != 0;
  }
  return true;  // nothing is blamed without evidence
}

std::string lack_of_rights(const PciNic& nic, std::size_t cores) {
  const std::string_view drop_in = drop_in_for(nic.access());
  if (const std::string file = nic.vfio_file();
      !file.empty() && access(file.c_str(), R_OK | W_OK) != 0) {
    if (errno != EACCES) return not_granted(file + " is hidden from this process", drop_in);
    return fmt::format("this user may not open {}; fix: {}", file, open_vfio_to_the_service(nic));
  }
  // UIO's files are root's, while VFIO's was tried above.
  const bool may_open = !nic.vfio_file().empty() || has_capability(CAP_DAC_OVERRIDE);
  if (nic.access() == NicAccess::physical &&
      !(may_open && has_capability(CAP_SYS_RAWIO) && has_capability(CAP_SYS_ADMIN)))
    return not_granted("without an IOMMU it takes some of root's capabilities", drop_in);
  if (nic.access() == NicAccess::verbs && !has_capability(CAP_NET_RAW))
    return not_granted("it takes CAP_NET_RAW", drop_in);
  if (!may_lock(megabytes_needed(cores)))
    return not_granted("this process may not lock enough memory (ulimit -l)", drop_in);
  return "";
}

std::string lack_of_socket(const std::string& device) {
  const std::string_view drop_in = drop_in_for(device);
  if (drop_in.empty()) return "";
  const int family = device.starts_with("net_af_xdp") ? AF_XDP : AF_PACKET;
  if (Descriptor<::close>(socket(family, SOCK_RAW | SOCK_CLOEXEC, 0))) return "";
  return not_granted("this process may not open its socket: " + error_text(), drop_in);
}

std::string obstacle_to_device(const std::string& name, const DataplaneSettings& settings) {
  if (std::string why = first_unmet(needs_of_device(name, settings, {})); !why.empty()) return why;
  const PciNic nic({}, name);
  const std::string why =
      nic.exists() ? lack_of_rights(nic, settings.core_count()) : lack_of_socket(name);
  return why.empty() ? "" : fmt::format("{}: {}", name, why);
}

}  // namespace

bool may_lock(std::uint64_t megabytes) {
  rlimit limit{};
  return getrlimit(RLIMIT_MEMLOCK, &limit) != 0 || limit.rlim_cur >> 20 >= megabytes ||
         has_capability(CAP_IPC_LOCK);
}

bool is_denied_physical_addresses(const DataplaneSettings& settings) {
  const auto needs_them = [](const std::string& address) {
    return PciNic({}, address).access() == NicAccess::physical;
  };
  return std::ranges::any_of(settings.pci_devices(), needs_them) && !has_capability(CAP_SYS_ADMIN);
}

std::string obstacle_to_port(const DataplaneSettings& settings) {
  std::vector<std::string> causes;
  for (const std::string& name : settings.device_names())
    causes.push_back(obstacle_to_device(name, settings));
  causes.push_back(first_unmet(needs_of_memory(settings, {})));
  if (settings.keeps_huge_pages_in_files() && access("/dev/hugepages", W_OK) != 0)
    causes.emplace_back(
        "this user may not write to /dev/hugepages; add \"--in-memory\" to dataplane.eal");
  std::erase(causes, "");
  return causes.empty() ? "" : causes.front();
}

std::string obstacle_to_xdp() {
  std::vector<std::string> lacking;
  if (!has_capability(CAP_BPF) && !has_capability(CAP_SYS_ADMIN)) lacking.emplace_back("CAP_BPF");
  if (!has_capability(CAP_NET_ADMIN)) lacking.emplace_back("CAP_NET_ADMIN");
  if (!has_capability(CAP_NET_RAW)) lacking.emplace_back("CAP_NET_RAW");
  if (!may_lock(most_queues_for_a_core * 4)) lacking.emplace_back("CAP_IPC_LOCK");
  if (!lacking.empty()) return not_granted("XDP takes " + join(lacking), xdp_drop_in);
  if (Descriptor<::close>(socket(AF_XDP, SOCK_RAW | SOCK_CLOEXEC, 0))) return "";
  return not_granted("this process may not open an AF_XDP socket: " + error_text(), xdp_drop_in);
}

bool is_obstructed(const std::string& member, const DataplaneSettings& settings) {
  return !obstacle_to_device(device_of_port(member), settings).empty();
}

std::set<std::string> obstructed_members(const DataplaneSettings& settings) {
  std::set<std::string> names;
  for (const BondArguments& bond : bonds_in(settings)) {
    for (const std::string& name : bond.members) {
      if (is_obstructed(name, settings)) names.insert(name);
    }
  }
  return names;
}

}  // namespace snowgun
