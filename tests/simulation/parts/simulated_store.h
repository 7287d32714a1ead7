// A store behind an unreliable network, with the faults that etcd has been seen to have.
#pragma once

#include "core/kv/memory_store.h"
#include "core/store/standing.h"
#include "tests/simulation/parts/world.h"

namespace snowgun::simulation {

// Bytes are those of keys and values.
struct Traffic {
  std::uint64_t calls = 0;
  std::uint64_t read = 0;
  std::uint64_t sent = 0;
  std::uint64_t largest_request = 0;
};

class SimulatedStore {
 public:
  static constexpr const char* file = file_store_name;

  // A file store cannot apply a write late, or lie about a lease.
  SimulatedStore(World& world, Nanos lease, const std::string& name,
                 const std::string& address = "")
      : world_(world),
        lease_(lease),
        choice_{name},
        latency_(world.random.one_in(8) ? lease / 20 : 0ns) {
    if (!address.empty()) choice_.address["shown"] = address;
  }

  [[nodiscard]] bool is_local() const { return choice_.name == file; }
  [[nodiscard]] StoreChoice choice(ClusterId pinned = {}) const {
    return {choice_.name, choice_.address, pinned};
  }
  [[nodiscard]] Cluster cluster() const;
  Ledger read_ledger();
  // As `store init` does on a new host.
  void make();

  void call(StoreRequest request, bool reachable, std::function<void(StoreReply)> on_reply);
  // At once, and with no fault.
  StoreReply apply(StoreRequest request);
  void set_latency(Nanos each_way) { latency_ = each_way; }
  void revoke_any_lease();
  // As a process that opens a file store finds it.
  void end_leases();

  [[nodiscard]] const Records& records() const { return host_state_.records(); }
  void replace_records(const Records& records);

  Records backup;
  Nanos down_until{};
  bool is_copy = false;  // a file store, by the stamp of its file
  Traffic traffic;

 private:
  void add_own_facts(const Transaction& transaction, StoreReply& reply) const;
  void sabotage(Transaction& transaction) const;

  World& world_;
  Nanos lease_;
  StoreChoice choice_;
  Nanos latency_;          // each way, and it outlasts the faults
  std::int64_t lead_ = 0;  // of a shared store's log
  MemoryStore host_state_;
};

}  // namespace snowgun::simulation
