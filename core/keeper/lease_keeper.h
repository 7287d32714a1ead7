// The state machine that holds this host's lease, ranges and counter blocks. Its owner asks for the
// next action, carries it out and reports back, one at a time. Each step is decided from its view
// of the ledger, so a write of unknown fate needs no special care: the next step is a read.
// Invariant: a permit's ceiling is in the store, and on the host's own disk, before it is issued.
//
//                 lease granted             our tenure is read back
//     Unleased -----------------> Opening ---------------------------> Serving
//       ^  ^                         |                                    |
//       |  |                         | lease lost, or the clock set back  | the same, or a recovery
//       |  |   tenure closed         v                                    |
//       |  +--------------------- Closing <-------------------------------+
//       |                            ^
//       | mended                     | mended, with a tenure left to close
//       +--- RolledBack, Refusing ---+
//                ^          ^
//                |          +-- from any state above, when the store is not this host's
//                +-- from any state above, when the store has lost writes
//
//     stop(), from any state above:  Stopping --(tenure closed, or it cannot be)--> Stopped
//
// It starts in Closing if the last process left a tenure. Cores hold ranges only in Serving, and
// every way out of Serving halts them first.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <variant>

#include "core/base/random.h"
#include "core/keeper/counter_holder.h"
#include "core/keeper/lease.h"
#include "core/keeper/range_holder.h"
#include "core/keeper/report.h"
#include "core/keeper/state_tracker.h"
#include "core/keeper/stream_table.h"
#include "core/keeper/unnamed_streams.h"
#include "core/store/ledger_view.h"
#include "core/store/standing.h"
#include "core/store/tenures.h"
#include "core/store/turn.h"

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
};

// Make this durable in the state directory.
struct SaveState {
  HostState host_state;
};
// Let the cores see their new permits. They may have been halted already.
struct PublishPermits {};
// There is nothing to do before then.
struct Wait {
  BootTime until;
};

// A StoreRequest is answered by on_reply, a SaveState by on_saved or on_save_failed, and a
// PublishPermits by publish_permits.
using KeeperAction = std::variant<StoreRequest, SaveState, PublishPermits, Wait>;

struct ClockAcceptance {
  bool needed = false;  // the clock must now be set to the wall clock
  std::string effect;
};

class LeaseKeeper {
 public:
  LeaseKeeper(KeeperSettings settings, const CoreLinks& links, HostState host_state);

  // Before the first action. One reading of the whole ledger and the change log, to spare another.
  void start_from(Ledger whole) { view_.start_from(std::move(whole)); }
  // It is called in the middle of a step, and must not call back or wait.
  void on_range_event(RangeHolder::Listener listener) { ranges_.on_event(std::move(listener)); }

  KeeperAction next_action(const Moment& moment);
  void on_reply(StoreReply reply, const Moment& moment);
  void on_saved();
  void on_save_failed(std::string error, const Moment& moment);
  void publish_permits() { ranges_.publish(); }

  // Whether a save or a publication is owed. Until it is done, the report is ahead of the cores.
  [[nodiscard]] bool is_mid_step() const noexcept { return unsaved_ || ranges_.has_unpublished(); }
  // Cores cannot wake the keeper when they want blocks, so with counters it must be asked often.
  [[nodiscard]] bool has_counters() const noexcept { return !counters_.empty(); }
  [[nodiscard]] bool is_claiming() const {
    return is<Serving>() && Turn::is_held_by(ledger(), history_.host_state().token);
  }
  [[nodiscard]] bool stopped() const noexcept { return is<Stopped>() && !is_mid_step(); }
  [[nodiscard]] KeeperReport report() const;
  // Whether the last reply was to a refill or the like, which changes little in the report.
  [[nodiscard]] bool is_at_routine_work() const noexcept { return at_routine_work_; }

  [[nodiscard]] const HostState& host_state() const noexcept { return history_.host_state(); }
  [[nodiscard]] const KeeperSettings& settings() const noexcept { return settings_; }
  [[nodiscard]] bool has_local_store() const noexcept {
    return settings_.store.name == file_store_name;
  }

  // The rest may not be called while a store request or a save is in flight.
  void add_stream(const StreamSpec& spec);
  // Gives the stream that answers to `known_as` the names and limits that `spec` has. The names
  // must be bound in the store already, since the cores answer to them at once.
  void change_stream(const std::string& known_as, const StreamSpec& spec);
  // Throws ConfigError if what is stored forbids those limits.
  void check_change(const std::string& known_as, const StreamSpec& spec) const {
    streams_.check_change(ledger(), known_as, spec);
  }
  // Someone else has changed the store, and it should be read again at once.
  void expect_change() noexcept;
  // `store adopt` has saved this state. Only for a host that is not using its store.
  void adopt(HostState host_state);
  // Halts the cores. The actions that follow release the ranges, until stopped().
  void stop();
  // The same, once no core will ever run again. It also gives back their unused counter values.
  void stop_after_cores(const Moment& moment);
  // Prepares for the clock being set to `wall`, and says what that involves. Throws Error if ids
  // could not be issued at that time. `read_store` may be called, for the whole ledger as it is
  // now.
  ClockAcceptance accept_clock(UnixTime wall, const Moment& moment, bool dry_run,
                               const std::function<Ledger()>& read_store);

 private:
  struct Unleased {};
  struct Opening {
    Lease lease;
  };
  struct Serving {
    Lease lease;
  };
  struct Closing {
    EndedTenure tenure;
  };
  struct RolledBack {
    std::string noticed_by;
    std::optional<EndedTenure> unclosed;
  };
  struct Refusing {
    std::string reason;
    std::optional<EndedTenure> unclosed;
  };
  struct Stopping {
    EndedTenure tenure;
    BootTime gives_back_until;
  };
  struct Stopped {};
  using State =
      std::variant<Unleased, Opening, Serving, Closing, RolledBack, Refusing, Stopping, Stopped>;

  // How far the view can be relied on. `fresh`: it may still call for tidying or claims.
  enum class Reading : std::uint8_t { stale, fresh, acted_on };
  // What the store request in flight is for.
  enum class Purpose : std::uint8_t {
    grant,
    confirm,
    renew,
    announce,
    survey,
    blocks,
    look,
    other
  };
  // The part of a reply that may take effect only once the host's state is saved.
  struct Result {
    bool committed = false;
    bool renewed = false;
    bool is_routine = false;  // it can have changed no permit for a range
    BootTime replied_at;
    Records counters;
  };

  // Deciding the next store request: lease_keeper_plan.cpp.
  std::optional<StoreRequest> plan(const Moment& moment);
  std::optional<StoreRequest> plan_serving(Lease& lease, const Moment& moment);
  StoreRequest plan_renewal(Lease& lease, Transaction with, const Moment& moment);
  std::optional<StoreRequest> plan_work(const Lease& lease, const Moment& moment);
  std::optional<StoreRequest> plan_lost_positions(const Lease& lease, const Moment& moment);
  std::optional<StoreRequest> plan_turn(const Lease& lease, const Moment& moment);
  std::optional<StoreRequest> plan_claims(const Lease& lease, const Moment& moment);
  std::optional<StoreRequest> plan_blocks(const Lease& lease, const Moment& moment);
  StoreRequest commit(Transaction transaction, const Lease& lease, const Moment& moment,
                      bool claims);
  StoreRequest plan_stopping(const Stopping& stopping, const Moment& moment);
  Transaction plan_leaving(const EndedTenure& tenure) const;
  Transaction plan_refusing(const Moment& moment);
  Transaction plan_entry(const Lease& lease, const Moment& moment);
  [[nodiscard]] Write host_record() const;
  StoreRequest on_ledger(Transaction transaction);
  [[nodiscard]] LedgerView::Roll roll_to_read() const;
  bool wants_late_save(const Moment& moment);
  [[nodiscard]] BootTime wake_at() const noexcept;

  // Changing state: lease_keeper.cpp.
  void on_lease_reply(const StoreReply& reply, const Moment& moment);
  void on_transaction_reply(StoreReply reply, const Moment& moment);
  [[nodiscard]] bool answers_routine_call() const;
  void apply_once_saved(Result result);
  void on_bad_standing(Standing standing, const Moment& moment);
  void on_failure(std::string error, bool out_of_space, const Moment& moment);
  State state_after_reading(const Moment& moment);
  State follow_tenure(const Lease& lease, const Moment& moment);
  EndedTenure lose(const Lease& lease, const Moment& moment);
  [[nodiscard]] State close(const EndedTenure& tenure) const;
  EndedTenure halt(const Lease& lease);
  std::optional<EndedTenure> leave_tenure();
  void pause_after(bool committed, const Moment& moment);
  void review(const Moment& moment);
  void note_advances();
  void apply(const Result& result);
  void note_renewal(Lease& lease, BootTime stored_at);

  // For the owner's commands: lease_keeper_commands.cpp.
  void read_names_again(const StreamSpec& spec);

  template <class Wanted>
  [[nodiscard]] bool is() const noexcept {
    return std::holds_alternative<Wanted>(state_);
  }
  Lease* held_lease() noexcept;
  [[nodiscard]] const Ledger& ledger() const noexcept { return view_.ledger(); }
  [[nodiscard]] bool clock_forbids_claims() const noexcept {
    return behind_floor_ || vote_.outvoted();
  }
  [[nodiscard]] bool counters_rest() const noexcept {
    return store_clock_ && *store_clock_ < ledger().meta().counters_rest_until;
  }
  [[nodiscard]] UnixTime latest_worth_waiting(UnixTime now) const noexcept;

  KeeperSettings settings_;
  Random random_;
  StreamTable streams_;
  UnnamedStreams unnamed_;
  RangeHolder ranges_;
  CounterHolder counters_;
  StateTracker history_;
  State state_;
  std::uint32_t resets_ = 0;  // as in a Permit

  // What has been read, and what it showed of our clock.
  LedgerView view_;
  bool has_read_ = false;
  bool review_owed_ = true;
  Reading reading_ = Reading::stale;
  std::optional<UnixTime> store_clock_;  // as near to ours as the last reply allows
  OwnTenures own_tenures_;
  ClockVote vote_;
  bool behind_floor_ = false;

  // What the store has yet to hear from us.
  std::set<std::string> announced_;  // the keys in our HostRecord
  std::uint64_t advances_seen_ = 0;  // a digest, of every stream's
  int commits_owed_ = 0;

  // The step in progress.
  Purpose purpose_ = Purpose::other;
  Moment sent_;
  bool at_routine_work_ = false;
  std::optional<Result> unsaved_;
  std::optional<BootTime> unsaved_since_;  // of commits that the cores did not wait to see saved
  BootTime retry_at_;
  Nanos call_time_{};     // of the last transaction
  BootTime answered_at_;  // no later than that reached the store

  // Sharing the store with other hosts.
  Turn turn_;
  bool has_read_in_turn_ = false;
  int blocks_refused_ = 0;  // in a row
  BootTime blocks_retry_at_;

  KeeperStats stats_;
};

}  // namespace snowgun
