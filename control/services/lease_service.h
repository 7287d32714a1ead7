// Carries out the lease keeper's actions, on the only thread that ever waits for the store. A call
// to a shared store runs beside it, since a silent store must not hold up what needs none.
#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <exception>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <thread>

#include "control/os/doorbell.h"
#include "control/services/clock_service.h"
#include "control/services/heartbeat.h"
#include "control/store/state_dir.h"
#include "control/store/store.h"
#include "core/keeper/lease_keeper.h"
#include "core/serve/dataplane_settings.h"

namespace snowgun {

class LeaseService {
 public:
  using Task = std::function<std::string(LeaseKeeper&, Store&)>;

  // `cores` says whether they sleep, and so ring the bell when they want blocks.
  // `right_trouble` says why a restart could not resume, or nothing. It is called on that thread.
  LeaseService(LeaseKeeper keeper, ClockService& clock, Store& store, const StateDir& directory,
               Idle cores, std::function<std::string()> right_trouble);
  LeaseService(const LeaseService&) = delete;
  LeaseService& operator=(const LeaseService&) = delete;
  // The cores must have stopped. Releases the ranges and gives back unused counter values, if the
  // store can be reached within a few seconds.
  ~LeaseService();

  // Returns when the claims that follow the start, or the last call(), have been made or have
  // failed, or after `limit`.
  void wait_until_settled(Nanos limit);

  // Runs `task` on the keeper's thread, between two steps. Throws what that throws, or Error if the
  // thread is stuck before it gets there, or calls have ended.
  std::string call(Task task);
  // If the thread is stuck, this returns and the task runs later. So it must own what it uses.
  void insist_on(Task task);
  // One request to the store. Unlike call(), it is also given up if the thread sticks in it.
  StoreReply execute(const StoreRequest& request);
  // For a stop: no more calls begin, and their callers are told. One that cannot be given up has a
  // few seconds, and then the store is interrupted.
  void end_calls();

  [[nodiscard]] const Doorbell& bell() const noexcept { return bell_; }
  [[nodiscard]] const Heartbeat& heartbeat() const noexcept { return heartbeat_; }
  // A stall that no command should wait out.
  [[nodiscard]] std::optional<Stall> lasting_stall() const noexcept;

  [[nodiscard]] std::shared_ptr<const KeeperReport> report() const;
  [[nodiscard]] HostState host_state();

 private:
  // What becomes of a call if the thread is stuck, or calls have ended. All but the last are
  // withdrawn if they have not begun.
  enum class OnStall : std::uint8_t {
    withdraw_if_waiting,
    abandon_read,
    abandon_write,
    leave_queued
  };
  struct Call {
    Task task;
    OnStall on_stall = OnStall::withdraw_if_waiting;
    std::string text;
    std::exception_ptr error;
    bool done = false;  // under the mutex
  };

  std::string wait_for(const std::shared_ptr<Call>& call);
  [[nodiscard]] bool has_call() const { return takes_calls_ && !calls_.empty(); }
  void wait_or_interrupt(const std::function<bool()>& is_done);
  [[nodiscard]] Nanos time_for_store() const noexcept;
  void beat_before(Activity activity) noexcept;
  void run(const std::stop_token& stop);
  // Nothing, if there was work. Otherwise when there will be some.
  std::optional<Wait> step();
  // The same for one action.
  std::optional<Wait> carry_out(const KeeperAction& action);
  StoreReply call_store(const StoreRequest& request);
  [[nodiscard]] Nanos time_to_wait(const Wait& wait, bool hears_cores) const;
  void save(const HostState& host_state);
  void publish_report();
  void run_tasks();
  void release();

  ClockService& clock_;
  Store& store_;
  const StateDir& directory_;
  const bool cores_ring_;
  const std::function<std::string()> right_trouble_;
  LeaseKeeper keeper_;
  const Nanos lease_ = keeper_.settings().lease;
  const Activity store_activity_ =
      keeper_.has_local_store() ? Activity::waiting_for_disk : Activity::waiting_for_store;
  Heartbeat heartbeat_;
  std::vector<RangeEvent> unlogged_;
  std::string full_disk_;
  bool reported_idle_ = false;
  bool report_owed_ = false;
  BootTime reported_at_;
  BootTime worked_at_;

  mutable std::mutex mutex_;
  Doorbell bell_;                    // for the keeper's thread
  std::condition_variable changed_;  // for those that wait for it
  std::deque<std::shared_ptr<Call>> calls_;
  std::shared_ptr<const KeeperReport> report_;
  bool settled_ = false;
  bool released_ = false;
  bool is_awaited_ = false;  // a call is running that its caller cannot give up
  std::atomic<bool> takes_calls_ = true;
  std::atomic<bool> out_of_patience_ = false;
  std::jthread thread_;
};

// The keeper's store, for a command on another thread. Renewals go on between its calls.
class LentStore final : public Store {
 public:
  explicit LentStore(LeaseService& leases) : leases_(leases) {}

  StoreReply execute(const StoreRequest& request) override { return leases_.execute(request); }

 private:
  LeaseService& leases_;
};

}  // namespace snowgun
