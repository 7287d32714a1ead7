// The doctor's checks of what DPDK or XDP needs of the host, and of each NIC's place.
#include <fmt/format.h>
#include <linux/bpf.h>
#include <sys/syscall.h>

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

// Empty unless root asks.
std::string name_of_program(unsigned id) {
  bpf_attr by_id{};
  by_id.prog_id = id;
  const File program(
      static_cast<int>(syscall(SYS_bpf, BPF_PROG_GET_FD_BY_ID, &by_id, sizeof by_id)));
  bpf_prog_info info{};
  bpf_attr question{};
  question.info = {static_cast<std::uint32_t>(program.get()), sizeof info,
                   reinterpret_cast<std::uintptr_t>(&info)};
  syscall(SYS_bpf, BPF_OBJ_GET_INFO_BY_FD, &question, sizeof question);
  return info.name;
}

void check_program(Examination& exam, const Interface& nic) {
  const std::string topic = "NIC " + nic.name;
  const std::string name = name_of_program(nic.xdp_program);
  if (name.empty()) {
    return exam.want(false, topic, "has an XDP program, and only root can tell whether it is ours",
                     fmt::format("ip link show {}  # as root; ours is named snowgun", nic.name));
  }
  const bool is_ours = name == "snowgun";
  exam.need(is_ours, topic,
            is_ours ? "has the XDP program of a running snowgund" : "has another XDP program",
            fmt::format("ip link show {}  # and stop whatever attached it", nic.name));
}

void check_xdp(Examination& exam) {
  const DataplaneSettings& dataplane = exam.config.dataplane;
  const Interfaces host;
  add_needs(exam, {need_of_entrance(dataplane, host)});
  for (const Interface* nic : nics_of(entrances_of(dataplane, host), host)) {
    const std::string topic = "NIC " + nic->name;
    add_needs(exam, needs_of_queues(*nic, dataplane.core_count()));
    if (nic->xdp_program != 0) check_program(exam, *nic);
    constexpr unsigned large_mtu = 1760;  // past this, a frame outgrows some drivers' buffers
    if (nic->mtu > large_mtu) {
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
