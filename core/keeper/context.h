// What the lease keeper and its duties share: the host's streams, ranges and counters, its state,
// its tenure, and what it has read of the store.
#pragma once

#include <optional>
#include <string>

#include "core/base/random.h"
#include "core/host/counter_holder.h"
#include "core/host/range_holder.h"
#include "core/keeper/cover.h"
#include "core/keeper/right_keeper.h"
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
  Nanos max_outage{};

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
  KeeperContext(KeeperSettings chosen, const CoreLinks& links, HostState saved, RightKeeper kept);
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
  [[nodiscard]] HostRecord host_record(bool reports_in = false) const;
  // Writes that, or with none, deletes it.
  [[nodiscard]] Transaction plan_own_record(const std::optional<HostRecord>& record) const;

  // The keeper calls the next four for each transaction, in this order.
  // Makes any writes conditional on the Meta and the Cluster, and adds the reads of the view.
  void prepare(Transaction& transaction, Peers wanted, BootTime now);
  // Has the tenure and the host's state follow the view. False unless that shows the host to be a
  // member of the store.
  bool follow_reading(const Moment& moment);
  // Has the streams, ranges and counters take in a new reading.
  void review(const Moment& moment);
  // The only way for the cores to get a range or a higher ceiling. The state must be saved.
  void assign_permits(const Moment& moment);

  // Whether the cores may be given what the host holds.
  [[nodiscard]] bool may_issue() const noexcept;
  // When the mark must next move, if no renewal has moved it by then.
  [[nodiscard]] BootTime mark_due_at(const Moment& moment) const noexcept;
  // The state must then be saved, and permits assigned.
  void move_mark(const Moment& moment);
  // Stops the cores. What the host holds stays its own.
  void halt();
  // That, and it holds nothing any more. No id is later than the state's floor.
  void give_up();

  void add_stream(const StreamSpec& spec);
  void change_stream(const std::string& known_as, const StreamSpec& spec);
  [[nodiscard]] KeeperReport report() const;

  [[nodiscard]] bool clock_forbids_claims() const noexcept {
    return behind_floor || vote.outvoted();
  }
  // After a recovery, until the hosts have had time to raise them.
  [[nodiscard]] bool is_within_counters_rest() const noexcept {
    return last_call.store_clock && *last_call.store_clock < ledger().meta().counters_rest_until;
  }
  // That, or a host that could have to is missing.
  [[nodiscard]] bool counters_rest() const noexcept {
    return is_within_counters_rest() || awaits_hosts();
  }
  [[nodiscard]] bool awaits_hosts() const noexcept {
    return ledger().meta().has_recovery_record() && ledger().meta().recovery.awaits_hosts;
  }
  // Whether hosts are to report in.
  [[nodiscard]] bool is_recovering(UnixTime now) const noexcept;
  [[nodiscard]] bool has_reported() const;
  // For other hosts to give any cover back. One that is alive answers within a renewal.
  [[nodiscard]] Nanos patience_for_room() const noexcept {
    return std::min<Nanos>(2 * settings.lease / renewals_per_lease, 10s);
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
  RightKeeper right;
  Cover cover;
  // A process that resumes first gives the store a moment, which may know of an advance.
  bool awaits_first_answer = true;
  BootTime awaits_room_until = BootTime::max();  // then it serves, with or without the store
  bool cannot_write = false;  // as when the store is full, and still answers reads

  LedgerView view;
  LastCall last_call;

  BallotBox ballots;
  ClockVote vote;
  bool behind_floor = false;  // too far behind the host's own ids to wait for them

 private:
  [[nodiscard]] bool can_read_alone() const;
  [[nodiscard]] Peers peers_to_read(Peers wanted) const;
  [[nodiscard]] Nanos mark_reach() const noexcept;
  void set_ceilings(Tenure& next, bool claims);
  void leave_store(Standing why);
  void follow_recovery();
  void release(const Moment& moment);
  void read_names_again(const StreamSpec& spec);

  std::uint64_t held_in_;  // the generation in which the ranges and reserves are known to be ours
  // Commands do not wait for a host that has stopped cleanly. Only the store shows an advance that
  // has voided its reserves meanwhile, and a restored store may not.
  bool has_missed_commands_ = false;
};

}  // namespace snowgun
