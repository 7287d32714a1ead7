#include "tests/simulation/cluster.h"

#include <deque>

#include "core/store/history.h"
#include "core/store/stream_names.h"
#include "tests/simulation/mishaps.h"
#include "tests/simulation/parts/application.h"
#include "tests/simulation/store_operator.h"
#include "tests/simulation/stream_operator.h"

namespace snowgun::simulation {
namespace {

constexpr int stormy_leases = 5;
constexpr int steps_per_lease = 16;

void add_snowflake_stream(Random& random, std::vector<HostPlan>& hosts) {
  const std::string name = fmt::format("ids{}", hosts[0].streams.size());
  SnowflakeSpec spec;
  spec.layout = named_layouts()[random.below(named_layouts().size())].layout;
  // Long ticks make two owners of one range meet in a tick far sooner.
  if (random.one_in(2)) spec.layout.tick = random.one_in(2) ? 100ms : 1s;
  const bool adjacent = spec.layout.order == FieldOrder::time_worker_sequence;
  const std::uint32_t largest =
      adjacent && spec.layout.worker_count() >= 1024 ? 1U << random.below(5) : 1;

  // A pool with nothing to spare forces ranges to change hands, and one with little to lose cover.
  const auto spare =
      static_cast<std::uint32_t>(random.below(spec.layout.worker_count() > 16 ? 5 : 3));
  std::uint32_t end = 0;
  for (HostPlan& host : hosts) {
    const std::uint32_t share = largest * (static_cast<std::uint32_t>(host.cores) + spare);
    spec.workers_per_core = std::max(largest >> random.below(3), 1U);
    spec.pool = {{end, share}};
    end += share;
    host.streams.push_back({.name = name, .kind = spec});
  }
  for (HostPlan& host : hosts) {
    if (!host.file_store) std::get<SnowflakeSpec>(host.streams.back().kind).pool = {{0, end}};
  }
}

void add_counter_stream(Random& random, std::vector<HostPlan>& hosts) {
  const std::string name = fmt::format("count{}", hosts[0].streams.size());
  CounterSpec counter{.step = static_cast<std::uint32_t>(hosts.size() + random.below(3)),
                      .max_tenants = random.below(4)};
  const bool codes = random.one_in(3);
  const CodeShape shape{.length = 10};
  if (codes) counter = {.step = counter.step, .max = shape.space() - 1};
  for (HostPlan& host : hosts) {
    counter.start = 1 + (host.file_store ? host.number : 0);
    host.streams.push_back(
        {.name = name, .kind = codes ? StreamKind(CodeSpec{counter, shape}) : counter});
  }
}

std::vector<HostPlan> plan_hosts(Random& random) {
  HostPlan common{.lease = random.one_in(4) ? 5s : 2s, .file_store = random.one_in(5)};
  common.max_outage = std::array{0, 1, 5, 12}[random.below(4)] * common.lease;
  common.clock.max_offset = random.one_in(2) ? 200ms : 2s;
  common.most_skew =
      std::array<Nanos, 3>{1ms, common.clock.max_offset / 2, 2 * common.lease}[random.below(3)];
  // In a large fleet, the rotation takes long to come round, and much needs several calls.
  if (!random.one_in(3)) {
    common.sizes = {1 + random.below(2), static_cast<std::int64_t>(random.below(3) * 40),
                    std::size_t{1} << random.below(12)};
  }
  std::vector<HostPlan> hosts(1 + random.below(4), common);
  for (std::size_t i = 0; i < hosts.size(); ++i) {
    hosts[i].number = static_cast<int>(i);
    hosts[i].cores = 1 + random.below(2);
    hosts[i].clock.on_step = random.one_in(4) ? OnStep::holdover : OnStep::stop;
  }
  for (std::uint64_t left = 1 + random.below(2); left > 0; --left)
    add_snowflake_stream(random, hosts);
  if (random.one_in(2)) add_counter_stream(random, hosts);
  return hosts;
}

// The first host's streams, with the workers of all.
std::vector<StreamSpec> shared_streams(const std::vector<HostPlan>& hosts) {
  std::vector<StreamSpec> streams = hosts.front().streams;
  for (std::size_t i = 0; i < streams.size(); ++i) {
    if (auto* spec = std::get_if<SnowflakeSpec>(&streams[i].kind)) {
      spec->pool = {{0, hosts.back().streams[i].snowflake().pool.back().end()}};
      for (const HostPlan& host : hosts)
        spec->workers_per_core =
            std::min(spec->workers_per_core, host.streams[i].snowflake().workers_per_core);
    }
  }
  return streams;
}

// A host of another cluster with the same streams, whose ids are often ours too.
class Neighbour {
 public:
  explicit Neighbour(Fleet& fleet)
      : fleet_(fleet),
        store_(fleet.world, fleet.common().lease, "etcd:staging", "staging"),
        host(fleet.world, checker_, store_, plan_like(fleet.common())) {
    store_.make();
  }

  // Its file may name our store for a while, and that must stop none of ours.
  void stray() {
    SimulatedStore* ours = fleet_.home;
    const bool visits =
        ours != nullptr && host.disk().has_served() && fleet_.world.strikes(Fault::visitor);
    if (visits ||
        (host.file.store != &store_ && (fleet_.world.calm || fleet_.world.random.one_in(4)))) {
      fleet_.stop(host);
      host.file.store = visits ? ours : &store_;
      host.resume();
    }
  }

 private:
  static HostPlan plan_like(HostPlan plan) {
    plan.number = 9;
    return plan;
  }

  Fleet& fleet_;
  Checker checker_{fleet_.world.sabotage != Sabotage::none};
  SimulatedStore store_;

 public:
  Host host;
};

// Returns how many ids some store knows the host of. None may name another.
std::uint64_t trace_ids(const Fleet& fleet) {
  const auto& issued = fleet.checker.snowflake_ids;
  std::vector<bool> is_traced(issued.size());
  for (const SimulatedStore& store : fleet.stores) {
    Ledger ledger;
    ledger.load(store.records());
    for (StreamSpec stream : fleet.common().streams) {
      const std::string name = first_name(stream.name);
      stream.name = key_of(ledger, name);
      if (!name.starts_with("ids") || ledger.stream(stream.name) == nullptr) continue;
      Records records = store.records();
      std::erase_if(records, [&](const auto& each) {
        return !each.first.starts_with(Ledger::history_prefix(stream.name));
      });
      const StreamHistory history(ledger, records, stream);
      for (std::size_t i = 0; i < issued.size(); ++i) {
        const auto span =
            issued[i].stream == name ? history.trace(issued[i].id).span : std::nullopt;
        fleet.checker.require(!span || span->name == fleet.hosts[issued[i].host].name(),
                              "the history names the wrong host");
        is_traced[i] = is_traced[i] || span;
      }
    }
  }
  return std::ranges::count(is_traced, true);
}

}  // namespace

RunResult simulate(std::uint64_t seed, Sabotage sabotage, bool tracing) {
  World world(seed, sabotage, tracing);
  Checker checker(sabotage != Sabotage::none);
  const std::vector<HostPlan> plans = plan_hosts(world.random);
  const HostPlan& common = plans.front();
  Fleet fleet(world, checker, plans, shared_streams(plans));
  std::optional<Neighbour> neighbour;
  if (world.random.one_in(6)) neighbour.emplace(fleet);
  std::vector<Host*> servers;
  for (Host& host : fleet.hosts) servers.push_back(&host);
  if (neighbour)
    servers.insert(
        servers.begin() + static_cast<std::ptrdiff_t>(world.random.below(servers.size() + 1)),
        &neighbour->host);

  std::optional<Application> application;
  if (world.random.one_in(neighbour ? 2 : 5) && sabotage != Sabotage::ignore_aliases)
    application.emplace(world, servers, common.streams.back());

  // With clocks that may be far out, the operator has to add to it with --to.
  const Nanos usual = recovery_clearance(common.lease, common.clock.max_offset);
  const Nanos clearance =
      usual + (common.most_skew > common.clock.max_offset ? common.most_skew : 0ns);
  StoreOperator of_stores(fleet, clearance);
  const std::string kept = application ? common.streams.back().name : "";
  StreamOperator of_streams(fleet, kept);
  Mishaps mishaps(fleet, clearance, kept);
  // A sabotage is tried in the runs that can show it.
  const bool meddles = sabotage == Sabotage::none ? !world.random.one_in(3)
                                                  : sabotage >= Sabotage::ignore_host_state;
  for (int step = 0; step < stormy_leases * steps_per_lease; ++step) {
    world.run_for(world.up_to(2 * common.lease / steps_per_lease));
    servers[world.random.below(servers.size())]->tempt_fate();
    of_stores.back_up_or_restore();
    if (meddles) of_stores.meddle();
    if (meddles) of_streams.meddle();
    if (meddles && of_stores.has_never_moved()) mishaps.tempt();
    if (neighbour) neighbour->stray();
    for (Host* host : servers) host->take_ids();
    if (application) application->take_ids();
  }

  world.calm = true;
  world.trace("the faults end");
  if (neighbour) neighbour->stray();
  // A client is right to set our hosts aside if a restore has erased a move that it saw, or if a
  // move has given them workers that it had from the neighbour.
  const bool may_be_set_aside = fleet.restored_at >= 0ns || neighbour.has_value();
  const Nanos limit = world.now() + 8 * clearance + 3 * common.max_outage;
  for (bool all_serve = sabotage != Sabotage::none, settled = !meddles; !all_serve;) {
    checker.require(world.now() < limit,
                    settled ? "a healthy host does not serve again" : "a move cannot be finished");
    for (Host* host : servers) host->fix_clock();
    for (SimulatedStore& store : fleet.stores) {
      store.down_until = {};
      fleet.account_for_hosts_in(store, clearance);
    }
    if (meddles) of_streams.settle();
    settled = settled || of_stores.settle();
    world.run_for(common.lease / 8 + world.up_to(1ms));
    all_serve = std::ranges::count_if(servers, &Host::take_ids) == std::ssize(servers) && settled &&
                (!application || application->take_ids() ||
                 (may_be_set_aside && world.has_struck(Fault::move)));
  }
  return {world.now(),
          checker.grants,
          checker.digest,
          world.faults,
          checker.snowflake_ids.size(),
          sabotage == Sabotage::none ? trace_ids(fleet) : 0};
}

}  // namespace snowgun::simulation
