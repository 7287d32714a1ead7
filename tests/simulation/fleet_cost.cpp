#include "tests/simulation/fleet_cost.h"

#include <deque>
#include <list>

#include "tests/simulation/parts/host.h"

namespace snowgun::simulation {
namespace {

HostPlan plan_for_fleet(std::size_t streams) {
  HostPlan plan{.lease = 30s, .max_outage = 2h, .most_skew = 1ms};
  for (std::size_t i = 0; i < streams; ++i) {
    const StreamKind kind =
        i % 10 == 9 ? StreamKind(CounterSpec{}) : SnowflakeSpec{.pool = {{0, 1024}}};
    plan.streams.push_back({.name = fmt::format("stream{}", i), .kind = kind});
  }
  return plan;
}

void run_until_all_serve(World& world, std::deque<Host>& hosts) {
  std::list<Host*> waiting;
  for (Host& host : hosts) waiting.push_back(&host);
  for (const Nanos limit = world.now() + 1h; !waiting.empty();) {
    if (world.now() > limit) throw Violation("a healthy host does not serve");
    world.run_for(250ms);
    waiting.remove_if([](Host* host) { return host->take_ids(); });
  }
}

}  // namespace

std::vector<PhaseCost> cost_of_fleet(std::size_t hosts, std::size_t streams, std::uint64_t seed) {
  World world(seed, Sabotage::none, false);
  world.calm = true;
  Checker checker(false);
  HostPlan plan = plan_for_fleet(streams);
  SimulatedStore store(world, plan.lease, "etcd:ids", "first");
  store.set_latency(0ns);
  store.make();
  std::deque<Host> fleet;
  for (; fleet.size() < hosts; ++plan.number)
    fleet.emplace_back(world, checker, store, plan).resume();

  std::vector<PhaseCost> costs;
  const auto measure = [&](const char* name, const auto& phase) {
    const Nanos began = world.now();
    store.traffic = {};
    phase();
    costs.push_back({name, world.now() - began, store.traffic});
  };
  measure("the first start", [&] { run_until_all_serve(world, fleet); });
  world.run_for(10s);
  // The rotation of streams makes up for a large record over minutes.
  measure("an idle minute", [&] { world.run_for(3min); });
  auto& [name, took, idle] = costs.back();
  took /= 3;
  idle = {idle.calls / 3, idle.read / 3, idle.sent / 3, idle.largest_request};
  measure("a power cut", [&] {
    for (Host& host : fleet) host.cut_power();
    run_until_all_serve(world, fleet);
  });
  return costs;
}

}  // namespace snowgun::simulation
