// The loop that every poll core runs. It does not allocate, lock, log or throw, and blocks only to
// sleep when it has been told that it may.
//
// A Queue has receive(), true if a burst arrived; answer(service), which serves and sends it; and
// sleep(). A Service is a Responder, or the benchmark's echo.
#pragma once

#include <sys/eventfd.h>

#include <algorithm>
#include <atomic>
#include <utility>

#include "core/serve/core_link.h"
#include "core/serve/dataplane_settings.h"

namespace snowgun {

// Accounts for the time that a core spends in passes that have work.
class PassMeter {
 public:
  explicit PassMeter(CoreStats& stats) noexcept : stats_(stats) {}

  // One reading ends the pass before and starts the next.
  void mark(TscTicks tsc, bool has_work) noexcept {
    const std::uint64_t took = tsc - started_;
    if (working_ && took < window_ticks) {  // anything longer is a fault of the TSC
      stats_.busy_ticks.add(took);
      if (tsc - window_start_ >= window_ticks) {
        window_start_ = tsc;
        stats_.longest_pass_ticks.set(std::exchange(longest_in_window_, 0));
      }
      longest_in_window_ = std::max(longest_in_window_, took);
      if (took > stats_.longest_pass_ticks.get()) stats_.longest_pass_ticks.set(took);
    }
    started_ = tsc;
    working_ = has_work;
  }

  [[nodiscard]] bool working() const noexcept { return working_; }
  [[nodiscard]] std::uint64_t idle_ticks(TscTicks tsc) const noexcept { return tsc - started_; }

 private:
  static constexpr std::uint64_t window_ticks = std::uint64_t{1} << 35;

  CoreStats& stats_;
  TscTicks started_{};
  TscTicks window_start_{};
  std::uint64_t longest_in_window_ = 0;
  bool working_ = false;
};

// A core that may sleep wakes the keeper when it has asked for a block, so that the keeper may
// sleep too. One that spins makes no system call for it.
class KeeperBell {
 public:
  KeeperBell() = default;
  KeeperBell(const CoreLink& link, int event) noexcept : link_(&link), event_(event) {}

  void ring_if_asked() noexcept {
    if (link_ == nullptr) return;
    const std::size_t asked = link_->refill_requests.pushes();
    if (std::exchange(asked_, asked) != asked) eventfd_write(event_, 1);
  }

 private:
  const CoreLink* link_ = nullptr;
  int event_ = -1;
  std::size_t asked_ = 0;
};

template <class Queue, class Service>
void run_poll_loop(Queue& queue, Service& service, Idle idle, ReadTsc read_tsc, KeeperBell bell,
                   const std::atomic<bool>& stop) noexcept {
  // 30 to 100 µs: enough to catch a client's next request without a trip through the scheduler.
  constexpr std::uint64_t spin_ticks = 100'000;
  CoreStats& stats = service.stats();
  PassMeter meter(stats);
  while (!stop.load(std::memory_order_relaxed)) {
    stats.passes.add();
    if (queue.receive()) {
      meter.mark(service.begin_burst(read_tsc), true);
      queue.answer(service);
      if (idle == Idle::sleep) bell.ring_if_asked();
    } else if (meter.working()) {
      meter.mark(read_tsc(), false);
    } else if (idle == Idle::sleep && meter.idle_ticks(read_tsc()) > spin_ticks) {
      queue.sleep();
    }
  }
}

}  // namespace snowgun
