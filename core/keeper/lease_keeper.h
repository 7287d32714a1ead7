// The lease state machine. Its owner asks it for the next store request, carries that out, and
// hands back the reply; one request is in flight at a time. Each step is decided from the latest
// reading of the ledger, so a write of unknown fate needs no special care: the next step is a read.
// Invariant: a permit's ceiling is in the store, and in the host's own memory, before it is issued.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "core/base/random.h"
#include "core/clock/discipline.h"
#include "core/keeper/counter_holder.h"
#include "core/keeper/peers.h"
#include "core/keeper/range_holder.h"

namespace snowgun {

struct KeeperSettings {
  std::string name;   // of this host, for people
  std::string store;  // tells one store from another
  Nanos lease = 30s;
  Nanos max_offset = 2s;
  std::uint64_t seed = 0;  // must differ at every start: tokens come from it
};

struct KeeperReport {
  std::map<std::string, StreamReport> streams;
  std::string error;  // why the last step failed, if it did
  bool out_of_space = false;
  bool rolled_back = false;
  std::string noticed_by;
  bool clock_apart = false;
  PeerClocks peers;
  UnixTime host_floor;
  bool behind_floor = false;  // too far behind it to wait
  std::optional<BootTime> renewed_at;
  std::optional<BootTime> lost_at;
  Nanos time_renewing{};
  Nanos last_renewal_took{};
  std::uint64_t renewals = 0;
  std::uint64_t failures = 0;
  std::uint64_t leases_lost = 0;
};

class LeaseKeeper {
 public:
  static constexpr int renewals_per_lease = 6;

  // Makes the memory durable, or throws Error.
  using Remember = std::function<void(const HostMemory&)>;

  LeaseKeeper(KeeperSettings settings, const CoreLinks& links, HostMemory memory,
              Remember remember);

  void add_stream(const StreamSpec& spec);

  // Nothing if there is nothing to do before wake_at().
  std::optional<StoreRequest> next_request(const Moment& moment);
  void on_reply(StoreReply reply, const Moment& moment);
  [[nodiscard]] BootTime wake_at() const noexcept;
  // Cores cannot wake the keeper when they want blocks, so with counters it must be asked often.
  [[nodiscard]] bool has_counters() const noexcept { return !counters_.empty(); }

  // Halts the cores. The requests that follow release the ranges, until stopped().
  void stop();
  [[nodiscard]] bool stopped() const noexcept { return stopping_ && !closing_; }

  // Prepares for the clock being set to `wall`, and says what that involves. Throws Error if ids
  // could not be issued at that time. Not while a request is in flight.
  std::string accept_clock(UnixTime wall, const Moment& moment, bool dry_run);

  [[nodiscard]] KeeperReport report() const;

 private:
  enum class Step : std::uint8_t { read_or_write, grant, keep_alive, renew, reserve };

  // A tenure that we have given up and must still close, with the ceiling that it may be left at.
  struct Closing {
    std::string token;
    UnixTime ceiling = UnixTime::max();
  };

  std::optional<StoreRequest> plan(const Moment& moment, Step last);
  std::optional<StoreRequest> plan_work(const Moment& moment);
  std::optional<StoreRequest> plan_blocks(const Moment& moment);
  StoreRequest plan_close();
  StoreRequest commit(Transaction transaction, const Moment& moment, bool claims);
  StoreRequest on_ledger(Transaction transaction);

  void on_lease_confirmed(const StoreReply& reply);
  void on_reading(Records records, const Moment& moment);
  void on_failure(std::string error, bool out_of_space, const Moment& moment);
  [[nodiscard]] bool shows_rollback() const;
  void lose_lease(const Moment& moment);
  void give_up_tenure(bool lower_ceiling);
  void remember(const HostMemory& memory);
  [[nodiscard]] UnixTime latest_worth_waiting(UnixTime now) const noexcept;

  KeeperSettings settings_;
  Random random_;
  Remember remember_;
  HostMemory memory_;
  HostMemory remembered_;  // what the disk is known to hold
  RangeHolder ranges_;
  CounterHolder counters_;
  Ledger ledger_;
  bool ledger_current_ = false;
  bool work_due_ = false;  // the ledger has been read since we last found nothing to do

  LeaseId lease_ = LeaseId::none;
  std::string token_;
  bool opened_ = false;  // the store has shown us this tenure
  UnixTime deadline_;    // how high the lease lets the ceiling go
  bool renewal_due_ = false;
  std::optional<Closing> closing_;
  UnixTime host_floor_;  // this host issued nothing later before this tenure
  std::uint32_t resets_ = 0;
  bool stopping_ = false;

  Step step_ = Step::read_or_write;
  Moment sent_;
  BootTime confirmed_at_;  // when the last successful grant or keepalive was sent
  BootTime retry_at_;
  KeeperReport report_;
};

}  // namespace snowgun
