// A store behind an unreliable network, with the faults that etcd has been seen to have.
#pragma once

#include "core/ledger/ledger.h"
#include "core/ledger/memory_store.h"
#include "tests/simulation/world.h"

namespace snowgun::simulation {

class SimulatedStore {
 public:
  // A local one is a file store: it cannot apply a write late, or lie about a lease.
  SimulatedStore(World& world, Nanos lease, bool local)
      : world_(world),
        lease_(lease),
        local_(local),
        latency_(world.random.one_in(8) ? lease / 20 : 0ns) {}

  void call(StoreRequest request, bool reachable, std::function<void(StoreReply)> on_reply);
  void revoke_any_lease();
  // As a process that opens a file store finds it.
  void end_leases();

  void take_backup() { backup_ = memory_.records(); }
  // The manual's procedure: restores the backup, and recovers before any host can see it.
  void restore(UnixTime floor);

 private:
  StoreReply apply(StoreRequest request);
  void sabotage(Transaction& transaction) const;

  World& world_;
  Nanos lease_;
  bool local_;
  Nanos latency_;  // each way, and it outlasts the faults
  MemoryStore memory_;
  Records backup_;
  int restores_ = 0;
};

}  // namespace snowgun::simulation
