#include "tools/cli/setup/core_choice.h"

#include <fmt/core.h>

#include <algorithm>

namespace snowgun {

CoreChoice choose_cores(const HostFiles& host, std::optional<unsigned> node, std::size_t most) {
  const std::set<unsigned> online = host.read_cpus("sys/devices/system/cpu/online");
  const std::set<unsigned> isolated = host.read_cpus("sys/devices/system/cpu/isolated");
  const std::set<unsigned> near =
      node ? host.read_cpus(fmt::format("sys/devices/system/node/node{}/cpulist", *node)) : online;
  std::vector<unsigned> candidates(near.begin(), near.end());
  std::stable_partition(candidates.begin(), candidates.end(),
                        [&](unsigned cpu) { return isolated.contains(cpu); });

  CoreChoice choice;
  for (const unsigned cpu : candidates) {
    std::set<unsigned> core = host.read_cpus(
        fmt::format("sys/devices/system/cpu/cpu{}/topology/thread_siblings_list", cpu));
    core.insert(cpu);
    if (!online.contains(cpu) || core.contains(0) || choice.isolated.contains(cpu)) continue;
    choice.polling.push_back(cpu);
    choice.isolated.merge(core);
    if (choice.polling.size() == most) break;
  }
  std::ranges::sort(choice.polling);
  return choice;
}

}  // namespace snowgun
