// The doctor's checks of what DPDK needs: memory, the IOMMU, and each NIC's driver and place.
#include <fmt/format.h>

#include "dataplane/host/default_route.h"
#include "tools/cli/doctor/examination.h"

namespace snowgun {
namespace {

std::uint64_t megabytes_needed(const Examination& exam) {
  return 64 + 32 * exam.config.dataplane.core_count();
}

// Counted whether free or not, since a running daemon holds its own.
void check_huge_pages(Examination& exam, const std::string& node) {
  if (exam.has_eal_flag("--no-huge")) return;
  const std::string directory = node.empty()
                                    ? "sys/kernel/mm/hugepages/"
                                    : "sys/devices/system/node/node" + node + "/hugepages/";
  const auto pages = [&](const char* size) {
    return to_unsigned(exam.read(directory + size + "/nr_hugepages")).value_or(0);
  };
  const std::uint64_t megabytes =
      2 * pages("hugepages-2048kB") + 1024 * pages("hugepages-1048576kB");
  exam.need(megabytes >= megabytes_needed(exam), "huge pages",
            fmt::format("{} MiB reserved{}, and {} needed", megabytes,
                        node.empty() ? "" : " on node " + node, megabytes_needed(exam)),
            fmt::format("echo {} > /{}hugepages-2048kB/nr_hugepages",
                        std::max<std::uint64_t>(megabytes_needed(exam), 256), directory));
}

void check_locked_memory(Examination& exam) {
  const std::string limits = exam.read("proc/self/limits");
  const auto words = split(
      std::string_view(limits).substr(std::min(limits.find("Max locked memory"), limits.size())),
      " ");
  if (words.size() < 4) return;
  const std::uint64_t megabytes = to_unsigned(words[3]).value_or(UINT64_MAX) >> 20;
  exam.want(megabytes >= megabytes_needed(exam), "locked memory",
            words[3] == "unlimited" ? "unlimited"
                                    : fmt::format("limited to {} MiB in this shell", megabytes),
            "ulimit -l unlimited  # the service's drop-ins for DPDK set it themselves");
}

// Returns its NUMA node, if it has one.
std::string check_nic(Examination& exam, const std::string& device) {
  const std::string directory = "sys/bus/pci/devices/" + device + '/';
  const std::string topic = "NIC " + device;
  if (!exists(exam.root / directory)) {
    exam.need(false, topic, "there is no such device",
              "lspci -D | grep -i ethernet  # and correct dataplane.eal");
    return "";
  }
  std::error_code unbound;
  const std::string driver = read_symlink(exam.root / directory / "driver", unbound).filename();
  // NVIDIA's NICs stay with their kernel driver, and need no IOMMU.
  if (driver != "mlx5_core") {
    const bool grouped = is_symlink(exam.root / directory / "iommu_group");
    exam.need(
        grouped || driver == "igb_uio", "IOMMU", grouped ? "on" : "off, for this NIC",
        add_kernel_arguments("intel_iommu=on iommu=pt") + "  # with VT-d or AMD-Vi on in the BIOS");
  }
  exam.need(driver == "vfio-pci" || driver == "mlx5_core" || driver == "igb_uio", topic,
            driver.empty() ? "has no driver" : "bound to " + driver,
            "apt-get install driverctl && driverctl set-override " + device +
                " vfio-pci  # the kernel loses this port");

  std::string node = exam.read(directory + "numa_node");
  if (!to_unsigned(node)) return "";
  const std::string list = "sys/devices/system/node/node" + node + "/cpulist";
  const auto near = exam.read_cpus(list);
  const bool local = std::ranges::all_of(exam.config.dataplane.cores,
                                         [&](unsigned core) { return near.contains(core); });
  exam.want(local, topic,
            fmt::format("on NUMA node {}, {}", node,
                        local ? "with its cores" : "away from some of its cores"),
            fmt::format("$EDITOR the configuration  # and choose dataplane.cores from {}",
                        exam.read(list)));
  return node;
}

}  // namespace

void check_nics(Examination& exam) {
  if (!exam.uses_dpdk()) return;
  // Before any advice to bind the NIC, after which nothing could tell.
  try {
    refuse_default_route(exam.config.dataplane, exam.root);
  } catch (const ConfigError& error) {
    return exam.need(false, "port", error.what(),
                     "ip route show default  # and choose a port that is not named there");
  }
  std::set<std::string> nodes;
  for (const std::string& device : exam.config.dataplane.pci_devices())
    nodes.insert(check_nic(exam, device));
  for (const std::string& node : nodes.empty() ? std::set<std::string>{""} : nodes)
    check_huge_pages(exam, node);
  check_locked_memory(exam);
}

}  // namespace snowgun
