// The hosts and stores of one run, as their operator knows them, and how commands reach a store.
#pragma once

#include <deque>

#include "core/admin/editor.h"
#include "tests/simulation/parts/host.h"

namespace snowgun::simulation {

class Fleet {
 public:
  // `shared` has the streams as they are configured for a store that hosts share.
  Fleet(World& its_world, Checker& its_checker, const std::vector<HostPlan>& plans,
        std::vector<StreamSpec> shared);

  [[nodiscard]] const HostPlan& common() const { return hosts.front().plan(); }
  Host& any_host() { return hosts[world.random.below(hosts.size())]; }
  SimulatedStore& file_store_of(const Host& host) { return stores[host.plan().number]; }
  SimulatedStore& add_store(const std::string& name);
  // The store that has the host's past; for a new host, where the fleet is.
  SimulatedStore& store_of(const Host& host);

  // Edits the host's file to name this store, and the streams as they should now be.
  void edit(Host& host, SimulatedStore& store, ClusterId pinned);
  void stop(Host& host);
  // Lets time pass, with the hosts at work.
  void pause(Nanos span);

  // Ends a recovered store's rest, if every host is accounted for.
  void account_for_hosts_in(SimulatedStore& store, Nanos clearance);

  // Runs a command, which may be refused, or interrupted at any transaction. True if it was not.
  bool attempt(const char* what, const std::function<void()>& command);
  // Time passes between its transactions. `change` may tamper with each.
  StoreEditor editor_of(SimulatedStore& store, const std::function<void(Write&)>& change = {});

  World& world;
  Checker& checker;
  std::deque<SimulatedStore> stores;  // first, each host's file store
  std::deque<Host> hosts;
  SimulatedStore* home = nullptr;      // the shared store that the fleet uses, or is moving from
  std::map<std::string, int> renames;  // by each stream's first name
  std::set<std::string> withheld;      // streams that are left out of the files
  std::uint32_t extra_room = 0;        // added to each stream's max_batch and max_tenants
  Nanos restored_at = -1ns;

 private:
  std::vector<StreamSpec> shared_;
  int transactions_left_ = -1;
};

}  // namespace snowgun::simulation
