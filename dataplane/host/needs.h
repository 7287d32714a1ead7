// What a DPDK port needs of its host, whoever runs the daemon. The doctor lists these, and the
// daemon names the first that is unmet when its port does not start.
#pragma once

#include <string>
#include <vector>

#include "core/serve/dataplane_settings.h"
#include "dataplane/host/pci_nic.h"

namespace snowgun {

struct Need {
  bool is_met;
  std::string topic;
  std::string state;
  std::string fix;       // a shell command, perhaps with a comment
  bool is_vital = true;  // otherwise the port may work without it
};

// Enough for DPDK itself and for each core's buffers.
constexpr std::uint64_t megabytes_needed(std::size_t cores) { return 64 + 32 * cores; }

inline constexpr std::string_view udev_rules_file = "/etc/udev/rules.d/90-snowgun.rules";
// A line of that file. It opens the NIC's whole IOMMU group to the service, and no other group.
std::string vfio_udev_rule(const PciNic& nic, NicAccess access);

// A device of `device_names` is there, is bound, and has its driver: in the order to fix them.
std::vector<Need> needs_of_device(const std::string& name, const DataplaneSettings& settings,
                                  const HostFiles& host);
// The driver of buffer pools, and huge pages.
std::vector<Need> needs_of_memory(const DataplaneSettings& settings, const HostFiles& host);

// Commands that fix things.
std::string add_kernel_arguments(const std::string& arguments);
std::string install_drop_in(std::string_view name);
std::string open_vfio_to_the_service(const PciNic& nic);

// The example drop-in that lets the service use such a NIC, as "vfio.conf".
std::string_view drop_in_for(NicAccess access);
// The same for a virtual device; empty if it needs none, or has none.
std::string_view drop_in_for(std::string_view virtual_device);

}  // namespace snowgun
