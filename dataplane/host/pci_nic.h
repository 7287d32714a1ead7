// A NIC on the PCI bus, as the kernel describes it.
#pragma once

#include <optional>
#include <set>
#include <string>

#include "dataplane/host/host_files.h"

namespace snowgun {

// How DPDK reaches a NIC.
enum class NicAccess : std::uint8_t {
  none,      // the kernel has it, or nobody does
  vfio,      // behind an IOMMU
  physical,  // by physical addresses: VFIO without an IOMMU, or UIO
  verbs,     // through the kernel's own driver, as with NVIDIA's NICs
};

class PciNic {
 public:
  // The address is in full, as "0000:3b:00.0".
  PciNic(HostFiles host, std::string address);

  [[nodiscard]] const std::string& address() const noexcept { return address_; }
  [[nodiscard]] bool exists() const { return host_.has(directory_); }
  [[nodiscard]] bool is_network_card() const;
  [[nodiscard]] std::optional<unsigned> numa_node() const;
  // The kernel's interfaces on it, while the kernel has it.
  [[nodiscard]] std::set<std::string> interfaces() const;

  // The driver that it is bound to; empty if none.
  [[nodiscard]] std::string driver() const { return host_.link_name(directory_ + "driver"); }
  // The kernel modules that could drive it, whatever it is bound to.
  [[nodiscard]] std::set<std::string> modules() const;
  [[nodiscard]] NicAccess access() const;

  [[nodiscard]] bool has_iommu() const { return !group().empty() && !has_made_up_group(); }
  // Whether the kernel has its IOMMU refuse physical addresses.
  [[nodiscard]] bool is_translated() const;
  // Its file under /dev/vfio, while it is bound to vfio-pci.
  [[nodiscard]] std::string vfio_file() const;
  // Devices of its IOMMU group that the kernel drives. VFIO gives out only a whole group.
  [[nodiscard]] std::set<std::string> blockers_of_group() const;

 private:
  [[nodiscard]] std::string group() const { return host_.link_name(directory_ + "iommu_group"); }
  // VFIO makes one up when it has been told to do without an IOMMU.
  [[nodiscard]] bool has_made_up_group() const;

  HostFiles host_;
  std::string address_;
  std::string directory_;
};

}  // namespace snowgun
