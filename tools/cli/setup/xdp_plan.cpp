// The plan for a NIC that the host keeps. It needs no reboot, and its cores sleep when idle.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "core/base/errors.h"
#include "core/base/text.h"
#include "dataplane/host/xdp_needs.h"
#include "tools/cli/setup/core_choice.h"
#include "tools/cli/setup/drop_ins.h"
#include "tools/cli/setup/plan.h"

namespace snowgun {
namespace {

DataplaneSettings settings_for_xdp(const SetupWishes& wishes, const HostFiles& host) {
  if (!host.is_this_host()) throw ConfigError("--root: run the setup of XDP on the host itself");
  if (!wishes.bond.empty() || wishes.without_iommu || wishes.nics.size() > 1) {
    throw ConfigError(
        "--bond, --no-iommu and a second --nic are for DPDK; XDP finds the members of the host's "
        "own bond");
  }
  if (wishes.listen.empty())
    throw ConfigError("name the host's address with --listen, as in --listen 10.0.0.11");
  return {.driver = Driver::xdp,
          .listen = addresses_to_serve(wishes.listen, Driver::xdp),
          .interface = wishes.nics.empty() ? "" : wishes.nics.front()};
}

}  // namespace

SetupPlan plan_for_xdp(const SetupWishes& wishes, const HostFiles& host) {
  const DataplaneSettings settings = settings_for_xdp(wishes, host);
  const Interfaces interfaces;
  for (const Endpoint& each : settings.listen) {
    if (!each.address.is_loopback() && interfaces.with_address(each.address) == nullptr) {
      throw ConfigError("--listen: this host has no address {}; `ip address` lists its own",
                        each.address.text());
    }
  }
  const auto nics = nics_of(entrances_of(settings, interfaces), interfaces);
  if (nics.empty()) {
    throw ConfigError(
        "{}; `ip address` lists the host's, and --nic names the one by which requests come",
        settings.interface.empty()
            ? "--listen: no address is on an Ethernet interface"
            : "--nic: there is no Ethernet interface " + quote(settings.interface));
  }
  const PciNic card(host, host.link_name("sys/class/net/" + nics.front()->name + "/device"));
  const std::size_t wanted =
      wishes.cores > 0 ? wishes.cores : std::min(usual_cores, queues_of(*nics.front()));
  const std::vector<unsigned> cores = choose_cores(host, card.numa_node(), wanted).polling;
  if (cores.size() < wishes.cores) {
    throw ConfigError("--cores: beside CPU 0's, the number of cores near {} is {}",
                      nics.front()->name, cores.size());
  }

  SetupPlan plan;
  for (const Interface* nic : nics) {
    for (const Need& need : needs_of_queues(*nic, std::max<std::size_t>(cores.size(), 1))) {
      if (!need.is_met)
        plan.warnings.push_back(fmt::format("{} {}; fix: {}", need.topic, need.state, need.fix));
    }
  }
  plan.warnings.emplace_back(
      "XDP runs ahead of this host's firewall, so only `allow` and keys will keep clients out");
  std::string table =
      fmt::format("[dataplane]\ndriver = \"xdp\"\n{}\n", listen_line(settings.listen));
  if (!settings.interface.empty())
    table += fmt::format("interface = {}\n", quote(settings.interface));
  if (!cores.empty()) table += fmt::format("cores = [{}]\n", fmt::join(cores, ", "));
  plan.files = {
      {"dataplane.toml", table},
      {std::string(xdp_drop_in), std::string(text_of_drop_in(xdp_drop_in)), drop_in_directory}};
  return plan;
}

}  // namespace snowgun
