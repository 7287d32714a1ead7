// Which Debian package holds DPDK's driver for a device. DPDK loads its drivers as plug-ins, and
// without the right one it passes over a NIC in silence.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "dataplane/host/pci_nic.h"

namespace snowgun {

class DriverPackage {
 public:
  // False in a build without DPDK.
  static bool are_known();
  // Nothing in such a build, or if the device is of a kind that is not known here.
  static std::optional<DriverPackage> of(const PciNic& nic);
  static std::optional<DriverPackage> of_virtual_device(std::string_view name);
  static std::optional<DriverPackage> of_buffer_pools();

  // As "librte-net-ice23".
  [[nodiscard]] std::string name() const;
  [[nodiscard]] bool is_installed(const HostFiles& host) const;

 private:
  static std::optional<DriverPackage> named(std::string_view library);
  explicit DriverPackage(std::string_view library) : library_(library) {}

  std::string_view library_;  // as "net_ice"
};

}  // namespace snowgun
