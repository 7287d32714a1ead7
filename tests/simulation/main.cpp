// snowgun-sim: runs the production logic through seeded storms of faults.
#include <algorithm>
#include <functional>
#include <numeric>

#include "core/base/errors.h"
#include "core/base/text.h"
#include "tests/simulation/cluster.h"
#include "tests/simulation/fleet_cost.h"
#include "tests/simulation/outage.h"
#include "tools/common/command_line.h"
#include "tools/common/output.h"

namespace snowgun::simulation {
namespace {

struct Options {
  std::uint64_t seed = 1;
  std::uint64_t runs = 1000;
  std::string sabotage = "none";
  bool trace = false;
  std::uint64_t fleet = 0;
  std::uint64_t streams = 10;
  std::string outage;
};

void print_cost(const Options& options) {
  print(
      "{} hosts and {} streams. Calls and kB are for each "
      "host.\n{:16}{:>9}{:>9}{:>10}{:>10}{:>20}\n",
      options.fleet, options.streams, "phase", "seconds", "calls", "kB read", "kB sent",
      "largest request, kB");
  const auto each = [&](std::uint64_t total) {
    return static_cast<double>(total) / static_cast<double>(options.fleet);
  };
  for (const auto& [name, took, traffic] :
       cost_of_fleet(options.fleet, options.streams, options.seed)) {
    print("{:16}{:9.1f}{:9.1f}{:10.1f}{:10.1f}{:20}\n", name, to_seconds(took), each(traffic.calls),
          each(traffic.read) / 1000, each(traffic.sent) / 1000, traffic.largest_request / 1000);
  }
}

int run(const Options& options) {
  if (options.fleet > 0) {
    print_cost(options);
    return 0;
  }
  if (!options.outage.empty()) {
    const auto [requests, refusals, first] =
        simulate_outage(options.seed, parse_duration(options.outage));
    print("{} of {} requests refused{}\n", refusals, requests,
          first ? fmt::format(", the first after {:.0f} s", to_seconds(*first)) : "");
    return 0;
  }
  const auto* named = std::ranges::find(sabotage_names, options.sabotage);
  if (named == sabotage_names.end()) {
    throw ConfigError("--sabotage: use one of {}",
                      join({sabotage_names.begin(), sabotage_names.end()}));
  }
  RunResult total;
  for (std::uint64_t seed = options.seed; seed - options.seed < options.runs; ++seed) {
    try {
      const RunResult one =
          simulate(seed, static_cast<Sabotage>(named - sabotage_names.begin()), options.trace);
      total.simulated += one.simulated;
      total.grants += one.grants;
      total.snowflake_ids += one.snowflake_ids;
      total.traced += one.traced;
      total.digest = mix64(total.digest + one.digest);
      std::ranges::transform(total.faults, one.faults, total.faults.begin(), std::plus());
    } catch (const Violation& violation) {
      throw Error("{}; replay it with --seed {} --runs 1 --trace{}", violation.what(), seed,
                  named == sabotage_names.begin() ? "" : " --sabotage " + options.sabotage);
    } catch (const ConfigError&) {
      // A sabotage can leave a store that the operator's command refuses. That run shows nothing.
      if (named == sabotage_names.begin()) throw;
    }
  }
  print("{} runs passed: {:.1f} simulated hours, {} grants, {} faults, digest {:016x}\n",
        options.runs, to_seconds(total.simulated) / 3600, total.grants,
        std::accumulate(total.faults.begin(), total.faults.end(), std::uint64_t{0}), total.digest);
  print("{:10} of {} Snowflake ids traced to their hosts\n", total.traced, total.snowflake_ids);
  for (std::size_t i = 0; i < fault_names.size(); ++i)
    print("{:10} {}\n", total.faults[i], fault_names[i]);
  return 0;
}

}  // namespace
}  // namespace snowgun::simulation

int main(int argc, char** argv) {
  using namespace snowgun;
  const Program program{"snowgun-sim",
                        "Simulates clusters under faults, and checks the promises.",
                        {"snowgun-sim --runs 100000", "snowgun-sim --seed 17 --runs 1 --trace"}};
  return run_program(program, argc, argv, [](Command& command) {
    simulation::Options& options = command.keep(simulation::run);
    command.number("--seed N", options.seed, "The first run's seed")
        .number("--runs N", options.runs, "How many runs, with rising seeds", 1)
        .option("--sabotage NAME", options.sabotage,
                "Break a safeguard; a duplicate should then be found")
        .flag("--trace", options.trace, "Print every event")
        .number("--fleet HOSTS", options.fleet,
                "Count what so many hosts ask of their store, with no faults", 1, 1024)
        .option("--outage SPAN", options.outage,
                "Count what three hosts refuse under a steady load, with the store away so long")
        .number("--streams N", options.streams, "How many streams that fleet serves", 1,
                max_streams);
  });
}
