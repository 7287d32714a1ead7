// The doctor's checks of what DPDK or XDP needs of the host, and of each NIC's place.
#include <fmt/format.h>

#include "dataplane/host/default_route.h"
#include "dataplane/host/eal_flaws.h"
#include "dataplane/host/xdp_needs.h"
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

// If so, a daemon is running, and the NIC's program may be its own.
bool is_taken(const Endpoint& endpoint) {
  const SocketAddress address = endpoint.socket_address();
  const File probe(socket(address.any.sa_family, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  return bind(probe.get(), &address.any, address.size()) != 0 && errno == EADDRINUSE;
}

void check_xdp(Examination& exam) {
  const DataplaneSettings& dataplane = exam.config.dataplane;
  const Interfaces host;
  add_needs(exam, {need_of_entrance(dataplane, host)});
  const bool is_running = std::ranges::any_of(dataplane.listen, is_taken);
  for (const Interface* nic : nics_of(entrances_of(dataplane, host), host)) {
    const std::string topic = "NIC " + nic->name;
    add_needs(exam, needs_of_queues(*nic, dataplane.core_count()));
    if (nic->has_xdp_program && !is_running) {
      exam.need(false, topic, "has another XDP program",
                fmt::format("ip link show {}  # and stop whatever attached it", nic->name));
    }
    if (nic->mtu > largest_mtu_for_zero_copy) {
      exam.want(false, topic,
                fmt::format("has an MTU of {}, which may rule out XDP's quicker modes", nic->mtu),
                "snowgun status  # shows the mode; lower the MTU only if the host can spare it");
    }
    check_place(exam,
                PciNic(exam.host, exam.host.link_name("sys/class/net/" + nic->name + "/device")));
  }
  exam.want(true, "firewall", "XDP runs ahead of it, so only `allow` and keys keep clients out",
            "");
}

}  // namespace

void check_nics(Examination& exam) {
  if (exam.uses_xdp() && exam.host.is_this_host()) check_xdp(exam);
  if (!exam.uses_dpdk()) return;
  const DataplaneSettings& dataplane = exam.config.dataplane;
  // Before any advice to bind the NIC, after which nothing could tell.
  try {
    refuse_hosts_own_port(dataplane, exam.host);
  } catch (const ConfigError& error) {
    return exam.need(
        false, "port", error.what(),
        "ip route show default; ip address  # and choose a port that neither shows in use");
  }
  check_eal(exam);
  for (const std::string& name : dataplane.device_names()) {
    add_needs(exam, needs_of_device(name, dataplane, exam.host));
    check_place(exam, PciNic(exam.host, name));
  }
  add_needs(exam, needs_of_memory(dataplane, exam.host));
}

}  // namespace snowgun
