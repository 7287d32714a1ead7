#include "tests/simulation/fleet.h"

#include "core/admin/counters.h"
#include "core/admin/store_life.h"
#include "core/base/errors.h"
#include "core/store/recovery.h"

namespace snowgun::simulation {
namespace {

// A counter keeps the start of whichever host brought it first.
void take_recorded_start(StreamSpec& spec, const SimulatedStore& store) {
  auto* code = std::get_if<CodeSpec>(&spec.kind);
  CounterSpec* counter = code != nullptr ? &code->counter : std::get_if<CounterSpec>(&spec.kind);
  for (const std::string& name : spec.names()) {
    const auto found = store.records().find(Ledger::stream_key(name));
    if (counter == nullptr || found == store.records().end()) continue;
    const auto record = decode<StreamRecord>(found->second, name);
    if (record.has_counters()) counter->start = counter_of(record).start;
  }
}

}  // namespace

Fleet::Fleet(World& its_world, Checker& its_checker, const std::vector<HostPlan>& plans,
             std::vector<StreamSpec> shared)
    : world(its_world), checker(its_checker), shared_(std::move(shared)) {
  const HostPlan& first = plans.front();
  for (const HostPlan& plan : plans) stores.emplace_back(world, plan.lease, SimulatedStore::file);
  if (!first.file_store) home = &stores.emplace_back(world, first.lease, "etcd:ids", "first");
  for (const HostPlan& plan : plans) {
    SimulatedStore& store = home != nullptr ? *home : stores[plan.number];
    store.make();
    hosts.emplace_back(world, checker, store, plan);
  }
}

SimulatedStore& Fleet::add_store(const std::string& name) {
  return stores.emplace_back(world, common().lease, name, "store" + std::to_string(stores.size()));
}

SimulatedStore& Fleet::store_of(const Host& host) {
  const HostState& host_state = host.disk();
  if (!host_state.has_served()) return home != nullptr ? *home : file_store_of(host);
  for (SimulatedStore& store : stores) {
    if (!store.is_local() && store.choice().address == host_state.address) return store;
  }
  return file_store_of(host);
}

void Fleet::edit(Host& host, SimulatedStore& store, ClusterId pinned) {
  host.file = {&store, pinned};
  const bool as_planned = store.is_local() || !host.plan().file_store;
  for (StreamSpec spec : as_planned ? host.plan().streams : shared_) {
    if (withheld.contains(spec.name)) continue;
    const std::string first = spec.name;
    for (int count = 1; count <= renames[first]; ++count)
      spec.aliases.push_back(std::exchange(spec.name, fmt::format("{}.{}", first, count)));
    spec.max_batch += extra_room;
    if (auto* counter = std::get_if<CounterSpec>(&spec.kind)) counter->max_tenants += extra_room;
    take_recorded_start(spec, store);
    host.file.streams.push_back(spec);
  }
}

void Fleet::stop(Host& host) {
  for (host.stop(); host.running() != nullptr;) world.run_for(5ms);
}

void Fleet::pause(Nanos span) {
  world.run_for(span);
  if (world.random.one_in(4)) any_host().take_ids();
}

void Fleet::account_for_hosts_in(SimulatedStore& store, Nanos clearance) {
  const auto meta = store.records().find(Ledger::meta_key);
  if (meta == store.records().end() || !is_resting(decode<Meta>(meta->second, ""), {})) return;
  Ledger ledger;
  ledger.load(store.records());
  const auto is_accounted_for = [&](const Host& each) { return each.is_accounted_for_in(ledger); };
  if (ledger.meta().rolled_back || (!std::ranges::all_of(hosts, is_accounted_for) &&
                                    world.sabotage != Sabotage::account_falsely))
    return;
  StoreEditor editor([&](const Transaction& each) { return store.apply({.transaction = each}); });
  if (attempt("store accounted", [&] { account_for_hosts(editor, world.true_time() + clearance); }))
    world.count(Fault::accounting);
}

bool Fleet::attempt(const char* what, const std::function<void()>& command) {
  world.trace("the operator tries {}", what);
  transactions_left_ = !world.calm && world.random.one_in(4)
                           ? static_cast<int>(world.random.below(8 << world.random.below(6)))
                           : -1;
  try {
    command();
    transactions_left_ = -1;
    return true;
  } catch (const Error& error) {
    world.trace("{}", error.what());
    world.count(std::exchange(transactions_left_, -1) == 0 ? Fault::interruption : Fault::refusal);
    return false;
  }
}

StoreEditor Fleet::editor_of(SimulatedStore& store, const std::function<void(Write&)>& change) {
  return StoreEditor([this, &store, change](Transaction transaction) {
    if (change) std::ranges::for_each(transaction.writes, change);
    if (transactions_left_ == 0) {
      if (!store.is_local() && world.random.one_in(2))
        world.after(world.up_to(common().lease),
                    [&store, transaction] { store.apply({.transaction = transaction}); });
      throw Error("the command was interrupted");
    }
    if (transactions_left_ > 0) --transactions_left_;
    if (world.random.one_in(4))
      pause(world.up_to(world.random.one_in(30) ? common().lease / 4 : 2ms));
    // An answer that is lost has the transaction sent again.
    if (!world.calm && world.random.one_in(50)) store.apply({.transaction = transaction});
    return store.apply({.transaction = transaction});
  });
}

}  // namespace snowgun::simulation
