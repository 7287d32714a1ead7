// A host's side of its counters: turns the cores' requests into reservations in the store, and
// hands a block over only once its reservation is known to be committed. Runs on the lease keeper's
// thread. A reservation of unknown fate is never used, and becomes a gap.
#pragma once

#include <deque>
#include <set>
#include <unordered_map>

#include "core/keeper/host_history.h"
#include "core/keeper/report.h"
#include "core/keeper/reservations.h"
#include "core/ledger/ledger.h"
#include "core/serve/core_link.h"

namespace snowgun {

class CounterHolder {
 public:
  // Blocks are sized to last for `horizon`.
  CounterHolder(const CoreLinks& links, Nanos horizon) : links_(links), horizon_(horizon) {}

  void add_stream(const HostStream& stream);
  [[nodiscard]] bool empty() const noexcept { return streams_.empty(); }

  // Notes conflicts, advances and recoveries in a new reading.
  // Records in `history` which store serves each stream.
  void review(const Ledger& ledger, HostHistory& history);
  // Makes the cores drop every block.
  void void_blocks();
  void set_store_reachable(bool reachable);

  // The next reservations and look-ups, from the reading last reviewed. It has no reads if there
  // are none. Otherwise settle() or retry() must follow.
  Transaction plan(const Ledger& ledger, BootTime now);
  void settle(bool committed, const Records& records);
  void retry();

  void report(std::map<std::string, StreamReport>& reports) const;

 private:
  // Blocks are void once any of it changes.
  struct Era {
    std::string key;
    bool readable;
    std::uint64_t generation;
    std::uint64_t advances;
    bool operator==(const Era&) const = default;
  };
  struct Stream {
    const HostStream& entry;
    StreamReport report;
    std::unordered_map<std::uint64_t, StoredCounter> known;  // by tenant, as last read
    std::optional<Era> era;
    std::uint32_t resets = 0;
    std::string damage;
    std::set<std::uint64_t> unreadable;  // tenants whose records are damaged or too new
  };
  struct Job {
    Stream* stream;
    std::size_t core;
    RefillRequest request;
    bool seen_absent = false;
    std::optional<Refill> refill;  // what the transaction in flight would give it
  };

  void collect();
  bool plan_job(Job& job, Reservations& batch, BootTime now);
  [[nodiscard]] static bool knows_every_tenant(const Stream& stream);
  [[nodiscard]] static bool has_no_room_for(const Job& job);
  [[nodiscard]] static bool may_be_stored(const Job& job);
  Refill reserve_block(const Job& job, const std::string& key, Reservations& batch,
                       BootTime now) const;
  [[nodiscard]] std::uint64_t block_size(const RefillRequest& request, std::uint64_t remaining,
                                         BootTime now) const;
  void learn(Job& job, const Records& records);
  void deliver(const Job& job, Refill refill);
  [[nodiscard]] static bool can_reserve(const Stream& stream) noexcept;
  void publish(Stream& stream);
  std::deque<Job>& queue_of(const Job& job);

  const CoreLinks& links_;
  Nanos horizon_;
  std::deque<Stream> streams_;
  std::deque<Job> refills_;     // for counters in use, which go first
  std::deque<Job> first_uses_;  // for tenants that a core has not served yet
  std::vector<Job> in_flight_;
  std::vector<Job> parked_;  // of streams in conflict, and unreadable tenants
  bool reachable_ = false;
};

}  // namespace snowgun
