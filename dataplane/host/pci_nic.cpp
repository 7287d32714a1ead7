#include "dataplane/host/pci_nic.h"

#include <fnmatch.h>

#include <fstream>

#include "core/base/text.h"

namespace snowgun {

PciNic::PciNic(HostFiles host, std::string address)
    : host_(std::move(host)),
      address_(std::move(address)),
      directory_("sys/bus/pci/devices/" + address_ + '/') {}

bool PciNic::is_network_card() const {
  const std::string kind = host_.read(directory_ + "class");
  return kind.empty() || kind.starts_with("0x02");
}

std::optional<unsigned> PciNic::numa_node() const {
  const auto node = to_unsigned(host_.read(directory_ + "numa_node"));  // -1 without NUMA
  return node ? std::optional(static_cast<unsigned>(*node)) : std::nullopt;
}

std::set<std::string> PciNic::interfaces() const {
  std::set<std::string> names = host_.names_in(directory_ + "net");
  for (const std::string& child : host_.names_in(directory_)) {
    if (child.starts_with("virtio")) names.merge(host_.names_in(directory_ + child + "/net"));
  }
  return names;
}

std::set<std::string> PciNic::modules() const {
  const std::string identity = host_.read(directory_ + "modalias");
  // Some kernels have it built in, and then list no alias.
  if (identity.starts_with("pci:v00001AF4")) return {"virtio_pci"};
  std::set<std::string> names;
  std::ifstream aliases(host_.root / "lib/modules" / host_.read("proc/sys/kernel/osrelease") /
                        "modules.alias");
  for (std::string line; std::getline(aliases, line);) {
    if (!line.starts_with("alias pci:")) continue;
    const auto words = split(line, " ");
    if (words.size() == 3 && fnmatch(std::string(words[1]).c_str(), identity.c_str(), 0) == 0)
      names.emplace(words[2]);
  }
  return names;
}

NicAccess PciNic::access() const {
  const std::string bound = driver();
  if (bound == "vfio-pci") return has_made_up_group() ? NicAccess::physical : NicAccess::vfio;
  if (bound == "igb_uio" || bound == "uio_pci_generic") return NicAccess::physical;
  return bound == "mlx5_core" || bound == "mlx4_core" ? NicAccess::verbs : NicAccess::none;
}

bool PciNic::has_made_up_group() const {
  return host_.read(directory_ + "iommu_group/name") == "vfio-noiommu";
}

bool PciNic::is_translated() const {
  return host_.read(directory_ + "iommu_group/type").starts_with("DMA");
}

std::string PciNic::vfio_file() const {
  if (driver() != "vfio-pci") return "";
  return (has_made_up_group() ? "/dev/vfio/noiommu-" : "/dev/vfio/") + group();
}

std::set<std::string> PciNic::blockers_of_group() const {
  std::set<std::string> devices = host_.names_in(directory_ + "iommu_group/devices");
  std::erase_if(devices, [&](const std::string& device) {
    const std::string bound = PciNic(host_, device).driver();
    return device == address_ || bound.empty() || bound.ends_with("vfio-pci") ||
           bound == "pci-stub" || bound == "pcieport";
  });
  return devices;
}

}  // namespace snowgun
