// Holds this host's lease, ranges and counter blocks, with no I/O. Its owner asks for the next
// action, carries it out and reports back, one at a time. The keeper asks its duties for a call to
// the store, and takes each reply through the same steps:
//
//     the view -> the tenure -> Duty::on_reply -> save the state -> permits, and Duty::on_saved
//
// Invariant: a permit's ceiling is in the store, and on the host's own disk, before it is issued.
//
// With no store it still moves its mark and cuts blocks from its reserves, also during a call.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "core/keeper/clock_acceptance.h"
#include "core/keeper/duty.h"

namespace snowgun {

// Make this durable in the state directory.
struct SaveState {
  HostState host_state;
};
// Let the cores see their new permits and blocks. They may have been halted already.
struct PublishPermits {};
// There is nothing to do before then.
struct Wait {
  BootTime until;
};

// A StoreRequest is answered by on_reply, a SaveState by on_saved or on_save_failed, and a
// PublishPermits by publish_permits.
using KeeperAction = std::variant<StoreRequest, SaveState, PublishPermits, Wait>;

class LeaseKeeper {
 public:
  // `right` has what open_right() made of this state. Every stream of the file must be added before
  // the first action.
  LeaseKeeper(KeeperSettings settings, const CoreLinks& links, HostState host_state,
              RightKeeper right = {nullptr, {}});

  // Before the first action. One reading of the whole ledger and the change log, to spare another.
  void start_from(Ledger whole) { host_->view.start_from(std::move(whole)); }
  // It is called in the middle of a step, and must not call back or wait.
  void on_range_event(RangeHolder::Listener listener) {
    host_->ranges.on_event(std::move(listener));
  }

  KeeperAction next_action(const Moment& moment);
  // The same while a call to the store is in flight, between whose actions its reply may come. It
  // is never another call.
  KeeperAction action_meanwhile(const Moment& moment);
  void on_reply(StoreReply reply, const Moment& moment);
  void on_saved();
  void on_save_failed(std::string error, const Moment& moment);
  void publish_permits() {
    host_->ranges.publish();
    host_->counters.hand_over();
  }

  // Whether a save or a publication is owed. Until it is done, the report is ahead of the cores.
  [[nodiscard]] bool is_mid_step() const noexcept {
    return unsaved_ || host_->ranges.has_unpublished() || host_->counters.is_handing_over();
  }
  // With counters it must be asked often, and whenever a core is known to want a block.
  [[nodiscard]] bool has_counters() const noexcept { return !host_->counters.empty(); }
  // For a caller that would have heard of one. Blocks are sized by how long a request has waited.
  void note_no_request_before(BootTime time) noexcept {
    host_->counters.note_no_request_before(time);
  }
  [[nodiscard]] bool is_claiming() const;
  [[nodiscard]] bool stopped() const noexcept {
    return host_->tenure.is<Stopped>() && !is_mid_step();
  }
  [[nodiscard]] KeeperReport report() const { return host_->report(); }
  // Whether the last reply was to a refill or the like, which changes little in the report.
  [[nodiscard]] bool is_at_routine_work() const noexcept { return call_.is_routine; }

  [[nodiscard]] const HostState& host_state() const noexcept { return host_->host_state(); }
  [[nodiscard]] const KeeperSettings& settings() const noexcept { return host_->settings; }
  [[nodiscard]] bool has_local_store() const noexcept { return settings().has_local_store(); }

  // The rest may not be called while a store request or a save is in flight.
  void add_stream(const StreamSpec& spec) { host_->add_stream(spec); }
  // Gives the stream that answers to `known_as` the names and limits that `spec` has. The names
  // must be bound in the store already, since the cores answer to them at once.
  void change_stream(const std::string& known_as, const StreamSpec& spec);
  // Throws ConfigError if what is stored forbids those limits.
  void check_change(const std::string& known_as, const StreamSpec& spec) const {
    host_->streams.check_change(host_->ledger(), known_as, spec);
  }
  // Someone else has changed the store, and it should be read again at once.
  void expect_change() noexcept;
  // `store adopt` has saved this state. Only for a host that is not using its store.
  void adopt(HostState host_state);
  // Halts the cores. The actions that follow release the ranges, until stopped(). Nothing is
  // released before the store has been read.
  void stop() { begin_stopping(false); }
  // The same, once no core will ever run again. It also gives back their unused counter values.
  void stop_after_cores();
  // See prepare_for_clock.
  ClockAcceptance accept_clock(UnixTime wall, const Moment& moment, bool dry_run,
                               const std::function<Ledger()>& read_store) {
    return prepare_for_clock(*host_, wall, moment, dry_run, read_store);
  }

 private:
  struct Slot {
    const DutyRow& row;
    std::unique_ptr<Duty> duty;
    bool has_news = true;
    BootTime ask_again_at;
  };
  // The call in flight, or else the last one.
  struct Call {
    Duty* duty = nullptr;  // none for the keeper's own reads
    bool is_transaction = true;
    bool is_routine = false;
    Moment sent;
    bool only_reads = true;
  };

  [[nodiscard]] bool applies(const Slot& slot) const noexcept {
    return (host_->tenure.*slot.row.applies)();
  }
  std::optional<KeeperAction> own_action(const Moment& moment);
  [[nodiscard]] BootTime next_own_action(const Moment& moment) const noexcept;
  KeeperAction choose_action(const Moment& moment);
  KeeperAction with_right_saved(KeeperAction action);
  std::optional<StoreRequest> ask_duties(const Moment& moment);
  [[nodiscard]] BootTime next_ask() const noexcept;
  StoreRequest send(Duty* duty, StoreCall call, const Moment& moment);
  bool take_reading(StoreReply& reply, const Moment& moment);
  void apply_once_saved(CallReply reply);
  void apply(const CallReply& reply);
  void on_failure(std::string error, bool out_of_space, const Moment& moment);
  bool is_late_save_due(const Moment& moment);
  void begin_stopping(bool gives_back);

  std::unique_ptr<KeeperContext> host_;  // it stays where it is, since the duties refer to it
  std::vector<Slot> duties_;
  Call call_;
  BootTime retry_at_;
  Moment moment_;  // of the last action
  std::optional<BootTime> began_at_;
  bool owes_permits_ = false;  // once the state is saved
  BootTime save_again_at_;
  std::optional<CallReply> unsaved_;       // takes effect once the host's state is saved
  std::optional<BootTime> unsaved_since_;  // of commits that the cores did not wait to see saved
};

}  // namespace snowgun
