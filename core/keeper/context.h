// What the lease keeper and its duties share: the host's streams, ranges and counters, its state,
// its tenure, and what it has read of the store.
#pragma once

#include <optional>
#include <string>

#include "core/base/random.h"
#include "core/host/counter_holder.h"
#include "core/keeper/tenure.h"
#include "core/store/ledger_view.h"
#include "core/store/standing.h"

namespace snowgun {

struct KeeperSettings {
  std::string name;  // of this host, for people
  StoreChoice store;
  Nanos lease = 30s;
  Nanos max_offset = 2s;
  std::uint64_t seed = 0;  // must differ at every start: tokens come from it
  std::string boot_id;     // the kernel's, if it has one
  ViewSizes sizes;
  std::string admin;  // the address of its admin port, for `snowgun status`

  [[nodiscard]] bool has_local_store() const noexcept { return store.name == file_store_name; }
};

// The last transaction that the store answered.
struct LastCall {
  BootTime sent_at;
  Nanos took{};
  std::optional<UnixTime> store_clock;  // as near to ours as its reply allows

  static LastCall of(BootTime sent_at, const Moment& answered, std::optional<UnixTime> clock);
};

struct KeeperContext {
  KeeperContext(KeeperSettings chosen, const CoreLinks& links, HostState saved);
  KeeperContext(const KeeperContext&) = delete;
  KeeperContext& operator=(const KeeperContext&) = delete;

  [[nodiscard]] const Ledger& ledger() const noexcept { return view.ledger(); }
  [[nodiscard]] const HostState& host_state() const noexcept { return state.host_state(); }
  [[nodiscard]] Standing standing() const {
    return standing_in(ledger(), host_state(), settings.store);
  }
  // Only while Opening or Serving.
  Lease& lease();

  // Adds the write of our own tenure, so that the transaction applies only if we still have that,
  // and a rollback that loses it is noticed. Only while Opening or Serving.
  Transaction commit(Transaction transaction, const Moment& moment, bool claims = false);
  // Tells other hosts and `snowgun status` what this one serves.
  [[nodiscard]] Write host_record() const;

  // The keeper calls the next four for each transaction, in this order.
  // Makes any writes conditional on the Meta and the Cluster, and adds the reads of the view.
  void prepare(Transaction& transaction, Peers wanted, BootTime now);
  // Has the tenure and the host's state follow the view. False unless that shows the host to be a
  // member of the store. `generation` is the one that the view had before.
  bool follow_reading(std::uint64_t generation, const Moment& moment);
  // Has the streams, ranges and counters take in a new reading.
  void review(const Moment& moment);
  // The only way for the cores to get a range or a higher ceiling. The state must be saved.
  void assign_permits();

  void add_stream(const StreamSpec& spec);
  void change_stream(const std::string& known_as, const StreamSpec& spec);
  [[nodiscard]] KeeperReport report() const;

  [[nodiscard]] bool clock_forbids_claims() const noexcept {
    return behind_floor || vote.outvoted();
  }
  // After a recovery, until the hosts have had time to raise them.
  [[nodiscard]] bool counters_rest() const noexcept {
    return last_call.store_clock && *last_call.store_clock < ledger().meta().counters_rest_until;
  }
  // A range whose ceiling is later is not worth claiming.
  [[nodiscard]] UnixTime latest_worth_waiting(UnixTime now) const noexcept;

  const KeeperSettings settings;
  Random random;
  KeeperStats stats;

  StreamTable streams;
  RangeHolder ranges;
  CounterHolder counters;
  StateTracker state;
  TenureMachine tenure;

  LedgerView view;
  LastCall last_call;

  OwnTenures own_tenures;
  ClockVote vote;
  bool behind_floor = false;  // too far behind the host's own ids to wait for them

 private:
  [[nodiscard]] Peers peers_to_read(Peers wanted) const;
  void leave_store(Standing why);
  void read_names_again(const StreamSpec& spec);
};

}  // namespace snowgun
