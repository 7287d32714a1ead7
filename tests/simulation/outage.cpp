#include "tests/simulation/outage.h"

#include "tests/simulation/fleet.h"

namespace snowgun::simulation {
namespace {

constexpr std::uint64_t tenants = 3;

std::vector<HostPlan> default_hosts() {
  const CodeShape shape;
  HostPlan plan{.cores = 2, .lease = 30s, .max_outage = default_max_outage, .most_skew = 1ms};
  plan.streams = {
      {.name = "ids", .kind = SnowflakeSpec{.pool = {{0, 1024}}, .workers_per_core = 16}},
      {.name = "count", .kind = CounterSpec{.max_tenants = tenants}},
      {.name = "codes", .kind = CodeSpec{{.start = 0, .max = shape.space() - 1}, shape}}};
  std::vector<HostPlan> hosts(3, plan);
  for (std::size_t i = 0; i < hosts.size(); ++i) hosts[i].number = static_cast<int>(i);
  return hosts;
}

std::vector<Request> one_of_each(const std::vector<StreamSpec>& streams) {
  std::vector<Request> requests;
  requests.reserve(streams.size() + tenants);
  for (const StreamSpec& spec : streams)
    requests.push_back({.count = 3, .stream = spec.wire_name()});
  for (std::uint64_t tenant = 1; tenant <= tenants; ++tenant)
    requests.push_back({.argument = tenant, .stream = streams[1].wire_name()});
  return requests;
}

}  // namespace

OutageResult simulate_outage(std::uint64_t seed, Nanos length) {
  World world(seed, Sabotage::none, false);
  world.calm = true;
  Checker checker(false);
  const std::vector<HostPlan> plans = default_hosts();
  Fleet fleet(world, checker, plans, plans.front().streams);
  fleet.home->set_latency(1ms);
  const std::vector<Request> requests = one_of_each(plans.front().streams);

  OutageResult result;
  const Nanos begins = 12min;
  const auto run_until = [&](Nanos end) {
    while (world.now() < end) {
      world.run_for(world.up_to(500ms));
      for (Host& host : fleet.hosts) {
        for (const Request& request : requests) {
          std::array<std::uint8_t, message_size> datagram{};
          write_request(datagram.data(), request);
          const bool granted = host.answer(world.random.next(), datagram) &&
                               read_reply(datagram.data()).value().grant.status == Status::ok;
          if (world.now() < begins) continue;
          ++result.requests;
          if (!granted && result.refusals++ == 0) result.first_refusal = world.now() - begins;
        }
      }
    }
  };
  run_until(begins);
  fleet.home->down_until = begins + length;
  run_until(begins + length + 5min);
  return result;
}

}  // namespace snowgun::simulation
