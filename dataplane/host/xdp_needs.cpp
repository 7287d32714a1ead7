#include "dataplane/host/xdp_needs.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "core/base/text.h"
#include "dataplane/host/ethtool.h"

namespace snowgun {

namespace {

bool has_a_link(const Interface* interface) {
  return interface != nullptr && interface->is_ethernet && interface->kind != "dummy";
}

}  // namespace

std::vector<Entrance> entrances_of(const DataplaneSettings& settings, const Interfaces& host) {
  std::vector<Entrance> entrances;
  for (const Endpoint& endpoint : settings.listen) {
    const Interface* owner = host.with_address(endpoint.address);
    const Interface* entrance = settings.interface.empty() ? owner : host.named(settings.interface);
    if (owner != nullptr && has_a_link(entrance) && !endpoint.address.is_loopback())
      entrances.push_back({endpoint, entrance});
  }
  return entrances;
}

std::vector<const Interface*> nics_of(const std::vector<Entrance>& entrances,
                                      const Interfaces& host) {
  const auto by_name = [](const Interface* a, const Interface* b) { return a->name < b->name; };
  std::set<const Interface*, decltype(by_name)> nics;
  for (const Entrance& entrance : entrances) {
    for (const Interface* nic : host.nics_under(*entrance.interface)) nics.insert(nic);
  }
  return {nics.begin(), nics.end()};
}

std::size_t queues_of(const Interface& nic) { return std::max(receive_queues_of(nic.name), 1U); }

Need need_of_entrance(const DataplaneSettings& settings, const Interfaces& host) {
  std::set<std::string> names;
  for (const auto& [endpoint, entrance] : entrances_of(settings, host)) {
    names.insert(entrance->name);
    const Interface* owner = host.with_address(endpoint.address);
    if (owner == entrance || !has_a_link(owner)) continue;
    return {.is_met = false,
            .topic = "XDP",
            .state = fmt::format("{} is on {}, so requests may miss the filter on {}",
                                 endpoint.address.text(), owner->name, entrance->name),
            .fix = "$EDITOR the configuration  # and leave dataplane.interface out",
            .is_vital = false};
  }
  if (!names.empty()) return {true, "XDP", "requests come by " + join(names)};
  if (!settings.interface.empty() && !has_a_link(host.named(settings.interface))) {
    return {false, "XDP", "there is no Ethernet interface " + quote(settings.interface),
            "ip link  # and correct dataplane.interface"};
  }
  return {false, "XDP", "no listen address is on an Ethernet interface",
          "ip address  # and correct dataplane.listen, or name the interface by which requests "
          "come in dataplane.interface"};
}

std::vector<Need> needs_of_queues(const Interface& nic, std::size_t cores) {
  const std::size_t queues = queues_of(nic);
  const std::size_t most = cores * most_queues_for_a_core;
  std::vector<Need> needs{
      {.is_met = cores <= queues && queues <= most,
       .topic = "NIC " + nic.name,
       .state = fmt::format("has {} queue{}{}", queues, queues == 1 ? "" : "s",
                            queues < cores  ? fmt::format(", too few for {} cores", cores)
                            : queues > most ? fmt::format(", and the cores take only {}", most)
                                            : ""),
       .fix = command_to_set_queues(nic.name, std::clamp(queues, cores, most)) +
              "  # at every boot, before the daemon starts; or change dataplane.cores",
       .is_vital = false}};
  if (cores > 1 && spreads_by_addresses_alone(nic.name)) {
    needs.push_back(
        {.is_met = false,
         .topic = "NIC " + nic.name,
         .state = "spreads UDP by addresses alone, so each client host reaches one core only",
         .fix = fmt::format("ethtool -N {0} rx-flow-hash udp4 sdfn && "
                            "ethtool -N {0} rx-flow-hash udp6 sdfn  # at every boot",
                            nic.name),
         .is_vital = false});
  }
  return needs;
}

}  // namespace snowgun
