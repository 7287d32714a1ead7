#include "dataplane/dpdk/eal.h"

#include <rte_eal.h>
#include <rte_errno.h>
#include <rte_lcore.h>
#include <rte_log.h>
#include <sched.h>

#include <algorithm>

#include "core/base/errors.h"
#include "dataplane/host/bond_arguments.h"
#include "dataplane/host/default_route.h"
#include "dataplane/host/obstacles.h"

namespace snowgun {
namespace {

std::vector<std::string> completed_arguments(const DataplaneSettings& settings) {
  const auto has_any = [&](std::initializer_list<std::string_view> options) {
    return std::ranges::any_of(options, [&](auto each) { return settings.has_eal_option(each); });
  };
  std::vector<std::string> arguments{"snowgun"};
  if (!has_any({"-a", "--allow", "--no-pci"})) arguments.emplace_back("--no-pci");
  // Otherwise DPDK starts a thread of its own on every CPU.
  if (!has_any({"-l", "-c", "--lcores"}))
    arguments.push_back(fmt::format("--lcores=0@{}", std::max(sched_getcpu(), 0)));
  for (const std::string& argument : settings.eal) {
    if (arguments.back() == "--vdev" && is_bond(argument)) {
      arguments.pop_back();
    } else if (!argument.starts_with("--vdev=") ||
               !is_bond(argument.substr(argument.find('=') + 1))) {
      arguments.push_back(argument);
    }
  }
  return arguments;
}

}  // namespace

Eal::Eal(const DataplaneSettings& settings)
    : arguments_(completed_arguments(settings)), maps_lcores_(settings.has_eal_option("--lcores")) {
  refuse_hosts_own_port(settings);
  std::vector<char*> pointers;
  for (std::string& argument : arguments_) pointers.push_back(argument.data());
  // DPDK pins the calling thread, and every thread that it later starts would inherit that.
  cpu_set_t allowed;
  sched_getaffinity(0, sizeof allowed, &allowed);
  rte_openlog_stream(stderr);
  const int parsed = rte_eal_init(static_cast<int>(pointers.size()), pointers.data());
  sched_setaffinity(0, sizeof allowed, &allowed);
  if (parsed >= 0) return;
  // Unless Debian 12 has patched it, DPDK reports a want of physical addresses in the same way.
  if (rte_errno == EINVAL && !is_denied_physical_addresses(settings))
    throw ConfigError("DPDK refused its arguments; correct dataplane.eal");
  throw Error("DPDK cannot start: {}; see its messages above", rte_strerror(rte_errno));
}

Eal::~Eal() { rte_eal_cleanup(); }

std::vector<unsigned> Eal::cpus_of(unsigned core) const {
  if (!maps_lcores_ || core >= RTE_MAX_LCORE || rte_lcore_is_enabled(core) == 0) return {core};
  const rte_cpuset_t set = rte_lcore_cpuset(core);
  std::vector<unsigned> cpus;
  for (unsigned cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (CPU_ISSET(cpu, &set)) cpus.push_back(cpu);
  }
  return cpus;
}

}  // namespace snowgun
