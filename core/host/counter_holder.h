// A host's side of its counters: turns the cores' requests into reservations in the store, and
// hands a block over only once its reservation is known to be committed. Where it has a reserve, it
// cuts the block from that, and tops that up instead. Runs on the lease keeper's thread. A
// reservation of unknown fate is never used, and becomes a gap.
#pragma once

#include <deque>
#include <set>
#include <unordered_map>

#include "core/host/block_size.h"
#include "core/host/reserves.h"
#include "core/host/state_tracker.h"
#include "core/host/stream_report.h"
#include "core/serve/core_link.h"
#include "core/store/ledger.h"
#include "core/store/reservations.h"

namespace snowgun {

class CounterHolder {
 public:
  // The most memory that it keeps for a tenant, however many cores serve it.
  static constexpr std::size_t bytes_per_tenant = 288;

  // Blocks are sized to last for `horizon`.
  CounterHolder(const CoreLinks& links, Nanos horizon) : links_(links), horizon_(horizon) {}

  // `had` is the stream's entry in `right`, which the last process left.
  void add_stream(const HostStream& stream, const std::optional<StreamRight>& had,
                  const Records& right);
  [[nodiscard]] bool empty() const noexcept { return streams_.empty(); }

  // Notes conflicts and advances in a new reading, and records in `state` which store serves each
  // stream. While they rest, none reserves. Reserves are sized to last for `cover`.
  void review(const Ledger& ledger, StateTracker& state, bool rests, Nanos cover);
  // What it knows of the store's counters no longer holds. What it has reserved still does.
  void note_recovery();
  // Tells the cores this stream's present limits.
  void note_limits(const std::string& name);
  // Makes the cores drop every block.
  void void_blocks();
  // And drops the reserves too, with what is known of their use.
  void void_all();
  void set_store_reachable(bool reachable);

  // Takes the cores' requests, and if `may_cut`, cuts blocks from the reserves for those that it
  // can. The right to resume must be saved before hand_over() gives the cores those.
  void supply(BootTime now, Nanos call_time, bool may_cut);
  void note_no_request_before(BootTime time) noexcept {
    collected_at_ = std::max(collected_at_.value_or(time), time);
  }
  [[nodiscard]] bool is_handing_over() const noexcept { return !handing_over_.empty(); }
  void hand_over();
  // For the right to resume.
  [[nodiscard]] std::optional<std::uint64_t> advances_of(const HostStream& stream) const;
  [[nodiscard]] bool has_anything_to_keep() const noexcept;
  void save_reserves(std::vector<Write>& writes, bool whole);

  // The next reservations and look-ups, from the reading last reviewed. It has no reads if there
  // are none. If settle() does not follow, the next plan tries them again.
  Transaction plan(const Ledger& ledger, const Moment& moment, Nanos call_time);
  // Between the two, if the transaction was committed.
  void remember(StateTracker& state, std::uint64_t commit) const;
  void settle(const Ledger& ledger, bool committed, const Records& records);

  // Only once the cores have stopped for good. Puts what they have not used in the reserves.
  void collect_unused();
  // As plan(), to give the reserves back where nobody has reserved since.
  Transaction plan_returns(const Ledger& ledger);

  void report(std::map<std::string, StreamReport>& reports) const;

 private:
  // Blocks are void once any of it changes.
  struct Revision {
    std::string key;
    bool readable;
    std::uint64_t advances;
    bool may_have_fallen = false;  // in a restore, which is no change to what it holds

    [[nodiscard]] bool holds_in(const Revision& next) const noexcept {
      return key == next.key && readable == next.readable &&
             (advances == next.advances || (may_have_fallen && advances > next.advances));
    }
  };
  struct Stream {
    const HostStream& entry;
    StreamReport report;
    std::unordered_map<std::uint64_t, StoredCounter> known;  // by tenant, as last read
    std::optional<Revision> revision;
    std::uint32_t resets = 0;
    std::string damage;
    std::set<std::uint64_t> unreadable;  // tenants whose records are damaged or too new
    std::uint64_t highest_reserved = 0;
    std::optional<std::uint64_t> fullest;  // the tenant that has reached it
    TenantRoom room;
    BootTime tenant_made_at;
    Reserves reserves;
    std::uint64_t own_use = 0;  // that the cores had granted of its own counter, when last counted
    std::optional<BootTime> counted_at;
  };
  struct Job {
    Stream* stream;
    std::optional<std::size_t> core;  // none, to top up the reserve
    RefillRequest request;
    BootTime asked_at;
    bool seen_absent = false;
    std::optional<Refill> refill;       // what the transaction in flight would give it
    std::optional<StoredCounter> made;  // the new counter that it writes, and does not read back
  };
  // A reserve that is to be given back.
  struct Unused {
    Stream* stream;
    std::uint64_t tenant;
    bool is_read = false;  // its counter, lately enough that a return will seldom be refused
    Block sent;
    std::uint64_t returns = 0;  // that its stream's record had counted, when this was last tried
  };
  // What the transaction in flight does with one stream.
  struct Visit {
    bool reads_allowances = false;
    bool counts_tenants = false;
  };

  // Planning a transaction: counter_holder_plan.cpp.
  void forget_unsettled();
  void plan_top_ups(Reservations& batch, const Moment& moment);
  [[nodiscard]] std::uint64_t shortfall(const Stream& stream, std::uint64_t tenant,
                                        std::uint64_t next, BootTime now) const;
  bool waits_for_allowance(const Job& job, Reservations& batch, BootTime now);
  bool plan_job(Job& job, Reservations& batch, const Moment& moment, Nanos call_time);
  [[nodiscard]] Block block_for(const Job& job, std::uint64_t next, BootTime now,
                                Nanos call_time) const;
  void plan_room(Stream& stream, Reservations& batch);
  void plan_idle_allowances(Reservations& batch, BootTime idle_since);
  Visit& visit(Stream& stream, Reservations& batch);
  [[nodiscard]] static bool knows_every_tenant(const Stream& stream);
  [[nodiscard]] static bool is_full(const Stream& stream);
  [[nodiscard]] static bool may_be_stored(const Job& job);

  // Serving the cores, and taking in replies: counter_holder.cpp.
  void review(Stream& stream, const Ledger& ledger, StateTracker& state);
  void forget_counters(Stream& stream);
  void void_all(Stream& stream);
  void count_use(Stream& stream, BootTime now);
  void note_request(const Job& job, BootTime now);
  bool cut_for(const Job& job, BootTime now, Nanos call_time);
  [[nodiscard]] BlockTimes times_for(const Job& job, BootTime now, Nanos call_time) const;
  void on_reserved(const Job& job);
  void settle_return(Unused each, const Ledger& ledger, bool committed, const Records& records);
  void learn(Job& job, bool committed, const Records& records);
  static bool learn_counter(Stream& stream, std::uint64_t tenant, const Records& records);
  void learn_room(Stream& stream, const Visit& visit, const Ledger& ledger, bool committed,
                  const Records& records);
  static void note_reserved(Stream& stream, const Refill& refill) noexcept;
  void deliver(const Job& job, Refill refill);
  static bool admit(Stream& stream, TenantTable& tenants, std::uint64_t tenant,
                    const BlockCache& cache);
  static void introduce(Stream& stream, std::uint64_t tenant);
  void turn_away(const Job& job);
  void requeue_jobs();
  [[nodiscard]] static bool can_reserve(const Stream& stream) noexcept;
  void publish(Stream& stream);
  std::deque<Job>& queue_of(const Job& job);

  const CoreLinks& links_;
  Nanos horizon_;
  Nanos cover_{};
  std::size_t hosts_ = 1;
  std::deque<Stream> streams_;
  std::vector<Stream*> by_lane_;
  bool reachable_ = false;
  std::optional<BootTime> reachable_since_;

  std::deque<Job> refills_;     // for counters in use, which go first
  std::deque<Job> first_uses_;  // for tenants that a core has not served yet
  std::vector<Job> parked_;  // of streams in conflict, and counters unreadable or past their pace
  std::optional<BootTime> collected_at_;
  bool may_supply_waiting_ = true;  // something has changed since the jobs above were last tried
  std::vector<Job> handing_over_;
  std::set<std::pair<std::size_t, std::uint64_t>> to_top_up_;  // perhaps; by lane and tenant
  bool has_topped_up_ = false;                                 // in the last plan
  BootTime next_survey_;
  std::set<std::size_t> with_allowance_;  // by lane
  std::deque<Unused> unused_;

  // The transaction in flight.
  std::vector<Job> in_flight_;
  std::vector<Unused> returning_;
  std::map<std::size_t, Visit> visits_;  // by lane
};

}  // namespace snowgun
