#include "dataplane/host/needs.h"

#include <fmt/core.h>
#include <net/if.h>

#include <algorithm>

#include "core/base/text.h"
#include "dataplane/host/bond_arguments.h"
#include "dataplane/host/default_route.h"
#include "dataplane/host/driver_packages.h"
#include "dataplane/host/ethtool.h"

namespace snowgun {
namespace {

void add_package(std::vector<Need>& needs, const std::string& topic,
                 const std::optional<DriverPackage>& package, const DataplaneSettings& settings,
                 const HostFiles& host) {
  // With -d, drivers may come from anywhere. A copy of /proc and /sys alone does not show them.
  if (!DriverPackage::are_known() || settings.has_eal_option("-d") || !host.has("usr/lib")) return;
  if (!package) {
    return needs.push_back({.is_met = false,
                            .topic = topic,
                            .state = "DPDK's driver for it is not known here, and may be missing",
                            .fix = "apt-cache search librte-net  # and check the device's name",
                            .is_vital = false});
  }
  const bool installed = package->is_installed(host);
  needs.push_back(
      {installed, topic,
       fmt::format("DPDK's driver, {}, is {}installed", package->name(), installed ? "" : "not "),
       "apt-get install " + package->name()});
}

std::string bind_to_vfio(const std::string& address) {
  return "apt-get install driverctl && driverctl set-override " + address +
         " vfio-pci  # the kernel loses this device";
}

Need need_of_iommu(const PciNic& nic, const HostFiles& host) {
  if (nic.access() == NicAccess::physical && nic.is_translated()) {
    return {false, "IOMMU", "blocks the physical addresses that " + nic.driver() + " uses",
            add_kernel_arguments("iommu=pt") + "  # or, better, bind the NIC to vfio-pci"};
  }
  const bool waived = nic.access() == NicAccess::physical ||
                      host.read("sys/module/vfio/parameters/enable_unsafe_noiommu_mode") == "Y";
  return {nic.has_iommu() || waived, "IOMMU",
          nic.has_iommu() ? "on"
          : waived        ? "off, and done without"
                          : "off, for this NIC",
          add_kernel_arguments("intel_iommu=on iommu=pt") +
              "  # with VT-d or AMD-Vi on in the BIOS; if it has none, see `snowgun setup "
              "--no-iommu`"};
}

Need need_of_whole_group(const std::string& topic, const PciNic& other, const HostFiles& host) {
  const bool is_spare = other.is_network_card() && !default_route_among(other.interfaces(), host);
  return {false, topic,
          fmt::format("shares its IOMMU group with {}, which is bound to {}", other.address(),
                      other.driver()),
          is_spare ? bind_to_vfio(other.address())
                   : "lspci -Ds " + other.address() +
                         "  # the host needs this, so choose another NIC or another slot"};
}

// Counted whether free or not, since a running daemon holds its own.
Need need_of_huge_pages(std::optional<unsigned> node, std::size_t cores, const HostFiles& host) {
  const std::string directory =
      node ? fmt::format("sys/devices/system/node/node{}/hugepages/", *node)
           : "sys/kernel/mm/hugepages/";
  const auto pages = [&](const char* size) {
    return to_unsigned(host.read(directory + size + "/nr_hugepages")).value_or(0);
  };
  const std::uint64_t megabytes =
      2 * pages("hugepages-2048kB") + 1024 * pages("hugepages-1048576kB");
  const std::uint64_t needed = megabytes_needed(cores);
  return {megabytes >= needed, "huge pages",
          fmt::format("{} MiB reserved{}, and {} needed", megabytes,
                      node ? fmt::format(" on node {}", *node) : "", needed),
          fmt::format("echo {} > /{}hugepages-2048kB/nr_hugepages",
                      std::max<std::uint64_t>(needed, 256), directory)};
}

std::vector<Need> needs_of_nic(const std::string& address, const DataplaneSettings& settings,
                               const HostFiles& host) {
  const PciNic nic(host, address);
  const std::string topic = "NIC " + address;
  if (!nic.exists()) {
    return {{false, topic, "there is no such device",
             "lspci -D | grep -i ethernet  # and correct dataplane.eal"}};
  }
  // So that nobody is told to take a disk's controller from the kernel.
  if (!nic.is_network_card()) {
    return {{false, topic, "the device is not a network card",
             "lspci -D | grep -i ethernet  # and correct dataplane.eal"}};
  }
  std::vector<Need> needs;
  if (nic.access() != NicAccess::verbs) needs.push_back(need_of_iommu(nic, host));
  needs.push_back({nic.access() != NicAccess::none, topic,
                   nic.driver().empty() ? "has no driver" : "bound to " + nic.driver(),
                   bind_to_vfio(address) +
                       (nic.has_iommu() ? "" : "; with no IOMMU, name uio_pci_generic instead")});
  if (nic.access() == NicAccess::vfio) {
    for (const std::string& other : nic.blockers_of_group())
      needs.push_back(need_of_whole_group(topic, PciNic(host, other), host));
  }
  add_package(needs, topic, DriverPackage::of(nic), settings, host);
  return needs;
}

// Not vital, since the NIC may have rules that steer requests to the queues that are read.
void add_unread_queues(std::vector<Need>& needs, const std::string& interface, std::size_t cores) {
  const unsigned queues = receive_queues_of(interface);
  if (queues <= cores) return;
  needs.push_back(
      {.is_met = false,
       .topic = "interface " + interface,
       .state = fmt::format("receives on {} queues, and the cores read only {}", queues, cores),
       .fix = command_to_set_queues(interface, cores) + "  # at every boot",
       .is_vital = false});
}

std::vector<Need> needs_of_virtual_device(const std::string& name, const std::string& in_full,
                                          const DataplaneSettings& settings,
                                          const HostFiles& host) {
  std::vector<Need> needs;
  // The daemon is linked with the driver of bonds.
  if (!is_bond(name))
    add_package(needs, name, DriverPackage::of_virtual_device(name), settings, host);
  // These drivers take an interface that exists. A tap makes its own.
  if (!takes_a_kernel_interface(name) || !host.is_this_host()) return needs;
  for (const std::string& interface : DataplaneSettings{.eal = {in_full}}.kernel_interfaces()) {
    const bool exists = if_nametoindex(interface.c_str()) != 0;
    needs.push_back({exists, name,
                     fmt::format("there is {} interface {}", exists ? "an" : "no", interface),
                     "ip link  # and correct dataplane.eal"});
    if (name.starts_with("net_af_xdp")) add_unread_queues(needs, interface, settings.core_count());
  }
  return needs;
}

}  // namespace

std::vector<Need> needs_of_device(const std::string& name, const DataplaneSettings& settings,
                                  const HostFiles& host) {
  for (const std::string& device : settings.virtual_devices()) {
    if (device.substr(0, device.find(',')) == name)
      return needs_of_virtual_device(name, device, settings, host);
  }
  return needs_of_nic(name, settings, host);
}

std::vector<Need> needs_of_memory(const DataplaneSettings& settings, const HostFiles& host) {
  std::vector<Need> needs;
  add_package(needs, "buffer pools", DriverPackage::of_buffer_pools(), settings, host);
  if (settings.has_eal_option("--no-huge")) return needs;
  std::set<std::optional<unsigned>> nodes;
  for (const std::string& address : settings.pci_devices())
    nodes.insert(PciNic(host, address).numa_node());
  if (nodes.empty()) nodes.emplace();
  for (const auto node : nodes)
    needs.push_back(need_of_huge_pages(node, settings.core_count(), host));
  return needs;
}

std::string add_kernel_arguments(const std::string& arguments) {
  return fmt::format(
      "echo 'GRUB_CMDLINE_LINUX=\"$GRUB_CMDLINE_LINUX {}\"' >> /etc/default/grub && "
      "update-grub && reboot",
      arguments);
}

std::string install_drop_in(std::string_view name) {
  return fmt::format(
      "install -D -m 644 -t /etc/systemd/system/snowgund.service.d "
      "/usr/share/doc/snowgun/examples/{} && systemctl daemon-reload",
      name);
}

// A group's number can change at a boot. Its device is called "7", or with no IOMMU, "noiommu-7".
std::string vfio_udev_rule(const PciNic& nic, NicAccess access) {
  return fmt::format(R"(SUBSYSTEM=="vfio", TEST=="/sys/kernel/iommu_groups/{}/devices/{}", )"
                     R"(GROUP="snowgun", MODE="0660")",
                     access == NicAccess::physical ? "%n" : "%k", nic.address());
}

std::string open_vfio_to_the_service(const PciNic& nic) {
  return fmt::format(
      "echo '{}' >> {} && udevadm control --reload && "
      "udevadm trigger --settle --subsystem-match=vfio",
      vfio_udev_rule(nic, nic.access()), udev_rules_file);
}

std::string_view drop_in_for(NicAccess access) {
  return access == NicAccess::verbs      ? "mlx5.conf"
         : access == NicAccess::physical ? "no_iommu.conf"
                                         : "vfio.conf";
}

std::string_view drop_in_for(std::string_view virtual_device) {
  return virtual_device.starts_with("net_af_xdp")      ? "af_xdp.conf"
         : virtual_device.starts_with("net_af_packet") ? "af_packet.conf"
                                                       : "";
}

}  // namespace snowgun
