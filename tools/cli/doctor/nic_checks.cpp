// The doctor's checks of what DPDK needs of the host, and of each NIC's place.
#include <fmt/format.h>

#include "dataplane/host/bond_arguments.h"
#include "dataplane/host/default_route.h"
#include "dataplane/host/driver_packages.h"
#include "dataplane/host/eal_flaws.h"
#include "dataplane/host/interface_queues.h"
#include "tools/cli/doctor/examination.h"

namespace snowgun {
namespace {

void add_needs(Examination& exam, const std::vector<Need>& needs) {
  for (const Need& need : needs) exam.need(need.is_met, need.topic, need.state, need.fix);
}

void check_eal(Examination& exam) {
  const DataplaneSettings& dataplane = exam.config.dataplane;
  std::string flaw = flaw_of_eal(dataplane);
  if (flaw.empty() && dataplane.has_eal_option("--no-pci") && !dataplane.pci_devices().empty())
    flaw = "\"--no-pci\" hides the NIC that \"-a\" names";
  if (!flaw.empty())
    exam.need(false, "dataplane.eal", flaw, "$EDITOR the configuration  # and correct that key");
}

void check_driver_is_known(Examination& exam, const std::string& device) {
  // A copy of /proc and /sys alone shows no drivers, and a build without DPDK knows of none.
  if (!exam.host.has("usr/lib") || !DriverPackage::of_buffer_pools() || is_bond(device)) return;
  const PciNic nic(exam.host, device);
  const bool is_pci = device.find(':') != std::string::npos;
  if (is_pci ? !nic.exists() || DriverPackage::of(nic)
             : DriverPackage::of_virtual_device(device).has_value())
    return;
  exam.want(false, device, "DPDK's driver for it is not known here, and may be missing",
            "apt-cache search librte-net  # and check the device's name");
}

void check_place(Examination& exam, const PciNic& nic) {
  const auto node = nic.numa_node();
  if (!node) return;
  const std::string list = fmt::format("sys/devices/system/node/node{}/cpulist", *node);
  const auto near = exam.host.read_cpus(list);
  const bool local = std::ranges::all_of(exam.config.dataplane.cores,
                                         [&](unsigned core) { return near.contains(core); });
  exam.want(local, "NIC " + nic.address(),
            fmt::format("on NUMA node {}, {}", *node,
                        local ? "with its cores" : "away from some of its cores"),
            fmt::format("$EDITOR the configuration  # and choose dataplane.cores from {}",
                        exam.host.read(list)));
}

// Only a warning, since the NIC may have rules that steer requests to the queues that are read.
void check_queues(Examination& exam, const std::string& virtual_device) {
  if (!virtual_device.starts_with("net_af_xdp") || !exam.host.is_this_host()) return;
  const std::size_t cores = exam.config.dataplane.core_count();
  for (const std::string& name : DataplaneSettings{.eal = {virtual_device}}.kernel_interfaces()) {
    const unsigned queues = receive_queues_of(name);
    if (queues <= cores) continue;
    exam.want(false, "interface " + name,
              fmt::format("receives on {} queues, and the cores read only {}", queues, cores),
              fmt::format("ethtool -L {0} combined {1} || ethtool -L {0} rx {1}  # at every boot",
                          name, cores));
  }
}

}  // namespace

void check_nics(Examination& exam) {
  if (!exam.uses_dpdk()) return;
  const DataplaneSettings& dataplane = exam.config.dataplane;
  // Before any advice to bind the NIC, after which nothing could tell.
  try {
    refuse_default_route(dataplane, exam.host);
  } catch (const ConfigError& error) {
    return exam.need(false, "port", error.what(),
                     "ip route show default  # and choose a port that is not named there");
  }
  check_eal(exam);
  for (const std::string& name : dataplane.device_names()) {
    check_driver_is_known(exam, name);
    add_needs(exam, needs_of_device(name, dataplane, exam.host));
    check_place(exam, PciNic(exam.host, name));
  }
  for (const std::string& device : dataplane.virtual_devices()) check_queues(exam, device);
  add_needs(exam, needs_of_memory(dataplane, exam.host));
}

}  // namespace snowgun
