// The doctor's checks of what DPDK needs of the host, and of each NIC's place.
#include <fmt/format.h>

#include "dataplane/host/default_route.h"
#include "dataplane/host/eal_flaws.h"
#include "tools/cli/doctor/examination.h"

namespace snowgun {
namespace {

void add_needs(Examination& exam, const std::vector<Need>& needs) {
  for (const Need& need : needs) {
    const auto add = need.is_vital ? &Examination::need : &Examination::want;
    (exam.*add)(need.is_met, need.topic, need.state, need.fix);
  }
}

void check_eal(Examination& exam) {
  const DataplaneSettings& dataplane = exam.config.dataplane;
  std::string flaw = flaw_of_eal(dataplane);
  if (flaw.empty() && dataplane.has_eal_option("--no-pci") && !dataplane.pci_devices().empty())
    flaw = "\"--no-pci\" hides the NIC that \"-a\" names";
  const std::string remedy = "$EDITOR the configuration  # and correct that key";
  if (!flaw.empty()) return exam.need(false, "dataplane.eal", flaw, remedy);
  for (const std::string& device : devices_left_out(dataplane))
    exam.want(false, "dataplane.eal", device + " is named, but is not in the bond", remedy);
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
    add_needs(exam, needs_of_device(name, dataplane, exam.host));
    check_place(exam, PciNic(exam.host, name));
  }
  add_needs(exam, needs_of_memory(dataplane, exam.host));
}

}  // namespace snowgun
