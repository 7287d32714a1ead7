// The gateway's one thread waits here, in libev, one turn at a time.
#pragma once

#include <ev++.h>
#include <snowgun/session.h>

#include <functional>

#include "core/base/times.h"
#include "tools/client/cpp/process/clocks.h"

namespace snowgun {

struct LoopClocks {
  TimePoint (*exact)() noexcept = std::chrono::steady_clock::now;
  TimePoint (*coarse)() noexcept = coarse_now;
};

class EventLoop {
 public:
  using Handler = std::function<void()>;

  explicit EventLoop(LoopClocks clocks = {}) : clocks_(clocks) {
    timeout_.set<EventLoop, &EventLoop::on_timeout>(this);
    wake_.set<EventLoop, &EventLoop::begin_turn>(this);
    wake_.priority = EV_MAXPRI;
    wake_.start();
  }

  // Calls the handlers of the descriptors that are ready, waiting until `until` for one.
  // `on_wake` comes before any of them, since ids may have grown old during the wait.
  void run_once(TimePoint until, const Handler& on_wake) {
    on_wake_ = &on_wake;
    // Under load the next request is near, and spinning costs us less than a wake-up costs it.
    constexpr Nanos spin = 30us;
    if (until <= now_ || now_ < worked_at_ + spin) return loop_.run(ev::NOWAIT);
    timeout_.start(to_seconds(until - now_));
    loop_.run(ev::ONCE);
    timeout_.stop();
  }

  // When this turn began.
  [[nodiscard]] TimePoint now() const noexcept { return now_; }
  // Reads the clock again, and returns true, if the turn has been long.
  bool catch_up() noexcept {
    // It fits in what `snowgun advance` waits beyond the default max_age.
    constexpr Nanos longest_turn = 50ms;
    if (clocks_.coarse() - now_ <= longest_turn) return false;
    now_ = clocks_.exact();
    return true;
  }

 private:
  friend class Watcher;

  void on_timeout() {}
  void begin_turn() {
    now_ = clocks_.exact();
    (*on_wake_)();
  }

  LoopClocks clocks_;
  ev::dynamic_loop loop_{unsigned{EVBACKEND_EPOLL} | EVFLAG_NOENV};
  ev::timer timeout_{loop_};
  ev::check wake_{loop_};
  const Handler* on_wake_ = nullptr;
  TimePoint worked_at_;
  TimePoint now_ = clocks_.exact();
};

// For as long as it lives, calls its handler when a descriptor is ready: at first, to be read.
// The handler may find nothing to do, and must not destroy its own watcher.
class Watcher {
 public:
  Watcher(EventLoop& loop, int descriptor, EventLoop::Handler handler)
      : loop_(loop), io_(loop.loop_), handler_(std::move(handler)) {
    io_.set<Watcher, &Watcher::on_ready>(this);
    io_.start(descriptor, ev::READ);
  }

  void wait_to(bool read, bool write) noexcept {
    const int events = (read ? EV_READ : 0) | (write ? EV_WRITE : 0);
    if (events != (io_.events & (EV_READ | EV_WRITE))) io_.set(events);
  }
  [[nodiscard]] bool is_reading() const noexcept { return (io_.events & EV_READ) != 0; }

 private:
  void on_ready() {
    loop_.worked_at_ = loop_.now_;
    handler_();
  }

  EventLoop& loop_;
  ev::io io_;
  EventLoop::Handler handler_;
};

}  // namespace snowgun
