// What a Client and its streams share: the lock over the supplies, the waiting, and the thread.
//
// Nobody holds the lock while it waits. Of the calls that wait, one listens to the sockets and the
// others to a condition variable. Whichever thread reads a reply serves the calls that it can.
#pragma once

#include <snowgun/client.h>

#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>

#include "control/os/doorbell.h"
#include "tools/client/cpp/net/transport.h"
#include "tools/client/cpp/process/clocks.h"
#include "tools/client/cpp/process/fork_guard.h"

namespace snowgun {

class Engine {
 public:
  using Entry = Supplies::Entry;
  using Interrupted = std::function<bool()>;

  // As Client's constructor, but the first lookup of the names can be interrupted too.
  static Client open(const std::vector<std::string>& servers, const ClientOptions& options,
                     const RefillOptions& refill, Interrupted interrupted);

  Engine(const std::vector<std::string>& servers, const ClientOptions& options,
         const RefillOptions& refill, Interrupted interrupted);
  Engine(const Engine&) = delete;
  Engine& operator=(const Engine&) = delete;
  ~Engine();

  // The supply lasts at least until it is released. So does a hook that `owner` has given.
  Entry& acquire(const std::string& stream, std::uint64_t tenant);
  void release(Entry& supply, const void* owner) noexcept;

  // Ids that are held, with no lock. None after a fork, or a jump of the wall clock.
  Run try_take(Entry& supply, std::uint32_t most, std::optional<Id> after = {}) {
    const TimePoint tick = coarse_now();
    if (tick != own_->checked_at.load(std::memory_order_acquire)) [[unlikely]] {
      if (!own_->started || own_->wall_offset.load().has_jumped()) return {};
      own_->checked_at.store(tick, std::memory_order_release);
    }
    bool rings = false;
    const Run run = supply.cache.take(most, after, tick + coarse_lag, rings);
    if (rings) [[unlikely]]
      on_ring(supply);
    return run;
  }
  // Throws ClientError at the deadline, or at a refusal that waiting will not mend.
  Run call(Entry& supply, const Demand& need);
  void warm_up(Entry& supply);

  void set_min_held(Entry& supply, std::uint32_t count);
  void set_servers(const std::vector<std::string>& servers);
  void set_key_file(const std::string& path);
  void on_event(EventHook hook, const void* owner);
  void interrupt_when(Interrupted interrupted);
  ClientStatistics statistics();
  std::vector<SetAsideServer> set_aside(const Entry& supply);
  [[nodiscard]] bool prefetches() const noexcept { return supplies_.link.settings.prefetch; }

 private:
  using Lock = std::unique_lock<std::mutex>;
  struct WaitingCall;

  // The child of a fork has none of the parent's other threads, so it finds all this zeroed.
  struct OwnProcess {
    std::atomic<TimePoint>
        checked_at;  // for a jump, which is done once in a tick of the coarse clock
    std::atomic<WallOffset> wall_offset;
    std::atomic<bool> started;  // it has dropped whatever a parent held
    alignas(64) std::mutex mutex;
    std::condition_variable news;

    WaitingCall* listener;
    std::thread::id hook_thread;  // which is in the hook now
    const void* running_owner;    // of that hook, which may have been replaced since
    Doorbell* listener_wakeup;
    Doorbell* thread_wakeup;
    std::thread* thread;
  };

  [[nodiscard]] bool has_thread() const noexcept {
    return supplies_.link.settings.takers == Takers::background;
  }
  Lock enter() noexcept;
  void leave(Lock& lock);
  TimePoint read_clocks() noexcept;
  void on_ring(Entry& supply);
  void wait_for(WaitingCall& call, Lock& lock);
  void work_in_background() noexcept;
  void tell_hook(Lock& lock) noexcept;
  void wait_for_hook(Lock& lock) noexcept;

  Supplies supplies_;
  Transport transport_;
  ForkWiped<OwnProcess> own_;
  ForkGuard fork_guard_{own_->mutex};
  const Entry* own_supply_ = nullptr;
  std::uint64_t waits_ = 0;
  std::uint64_t failures_ = 0;
  std::deque<ClientEvent> events_;
  std::shared_ptr<const EventHook> hook_;
  const void* hook_owner_ = nullptr;
  Interrupted interrupted_;
  TimePoint thread_wakes_at_;
  bool stopping_ = false;
};

}  // namespace snowgun
