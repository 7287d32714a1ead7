// What a Client and its streams share: the sessions, the lock over them, and the waiting.
//
// Nobody holds the lock while it waits. Of the calls that wait, one listens to the sockets and the
// others to a condition variable. Whichever thread reads a reply wakes them all. A source has one
// call at work at a time, so a refusal is always that call's own.
#pragma once

#include <snowgun/client.h>

#include <condition_variable>
#include <deque>
#include <mutex>

#include "control/os/doorbell.h"
#include "tools/client/cpp/net/resolver.h"
#include "tools/client/cpp/net/session_pool.h"
#include "tools/client/cpp/net/threads.h"
#include "tools/client/cpp/window.h"

namespace snowgun {

// One stream, or one tenant's counter.
struct Source {
  // A tenant's values are checked twice a second while they are kept ready, and tenants are many.
  static constexpr Nanos wanted_for = 60s;

  struct OwnProcess {
    Window window;
    bool has_call;
  };

  SessionPool::Member session;
  ForkWiped<OwnProcess> own;
  std::atomic<bool> described = false;  // the session knows the stream's kind
  std::size_t clients = 0;              // that point to it
  bool always_supplied = false;
  TimePoint wanted_until;  // each call to the engine moves it on; a final refusal resets it
  TimePoint unknown_at;    // when the servers last said that they lack the stream
  TimePoint due = TimePoint::max();
};

class Engine {
 public:
  // Returns true once it has what the call wants. It runs under the lock.
  using Attempt = std::function<bool()>;

  Engine(const std::vector<std::string>& servers, const ClientOptions& options,
         const RefillOptions& refill);
  Engine(const Engine&) = delete;
  Engine& operator=(const Engine&) = delete;
  ~Engine();

  // The source lasts at least until it is released. So does a hook that `owner` has given.
  Source& acquire(const std::string& stream, std::uint64_t tenant, bool always_supplied);
  void release(Source& source, const void* owner) noexcept;

  // Throws ClientError at the deadline, or at a refusal that waiting will not mend.
  void wait_for(Source& source, const Attempt& attempt);

  void set_servers(const std::vector<std::string>& servers);
  void set_key_file(const std::string& path);
  void on_event(EventHook hook, const void* owner);
  void interrupt_when(std::function<bool()> interrupted);
  ClientStatistics statistics();
  std::vector<SetAsideServer> set_aside(const Source& source);
  // Under the lock.
  [[nodiscard]] WallOffset wall_offset() const noexcept { return pool_.wall_offset(); }
  [[nodiscard]] bool prefetches() const noexcept { return pool_.options().prefetch; }

 private:
  using Lock = std::unique_lock<std::mutex>;

  // The child of a fork has none of the parent's other threads, so it finds all this zeroed.
  struct OwnProcess {
    std::mutex mutex;
    std::condition_variable news;
    bool has_listener;
    bool listener_signalled;
    std::thread::id hook_thread;  // which is in the hook now
    const void* running_owner;    // of that hook, which may have been replaced since
    Doorbell* listener_wakeup;
    Doorbell* thread_wakeup;
    std::thread* thread;
  };
  friend class ForkGuard;

  std::optional<ClientError> work_on(Source& source, const Attempt& attempt, Lock& lock);
  void sleep_until(TimePoint until, Lock& lock);
  void wake_calls() noexcept;
  void tell_hook(Lock& lock) noexcept;
  void wait_for_hook(Lock& lock) noexcept;
  void forget_a_source() noexcept;

  void start_refilling();
  void wake_thread() noexcept;
  void refill() noexcept;
  TimePoint refill_due_sources(TimePoint now) noexcept;

  bool background_;
  ServerNames names_;
  SessionPool pool_;
  std::map<std::pair<std::uint32_t, std::uint64_t>, std::unique_ptr<Source>> sources_;
  ForkWiped<OwnProcess> own_;
  ClientStatistics totals_;  // its ids are those of the sources that have been forgotten
  std::deque<ClientEvent> events_;
  std::shared_ptr<const EventHook> hook_;
  const void* hook_owner_ = nullptr;
  std::function<bool()> interrupted_;
  TimePoint thread_wakes_at_;
  bool names_replaced_ = false;
  bool stopping_ = false;
};

// Until a descriptor is readable, a signal comes, or the time is up.
void wait_on(std::initializer_list<int> descriptors, TimePoint until) noexcept;

}  // namespace snowgun
