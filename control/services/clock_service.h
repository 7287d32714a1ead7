// Samples the clocks on a thread of its own, and publishes each new segment to every core.
// Nothing that waits is ever done under its locks, so neither a store nor a log can delay it. Other
// threads read a copy, so it cannot delay them either.
#pragma once

#include <functional>
#include <mutex>
#include <thread>

#include "control/os/system_clock.h"
#include "control/services/heartbeat.h"
#include "core/serve/core_link.h"

namespace snowgun {

class ClockService {
 public:
  // Takes some milliseconds to calibrate.
  ClockService(const ClockPolicy& policy, const ClockBounds& bounds, ReadTsc read_tsc,
               const CoreLinks& links);

  [[nodiscard]] Moment moment() const;
  [[nodiscard]] ClockReport report() const;
  [[nodiscard]] const Heartbeat& heartbeat() const noexcept { return heartbeat_; }
  // It cannot fail, but it waits if the thread has stalled in the middle of a sample.
  void accept();

  // `listener` is called, on the clock's thread, when the clock has been set, has lost or regained
  // our trust, or has been through a suspend. It must not wait. An empty one ends the calls.
  void on_change(std::function<void()> listener);

 private:
  static constexpr Nanos longest_gap = 1s;  // a segment's life: after it, the cores are busy

  void sample();
  void publish();

  ReadTsc read_tsc_;
  const CoreLinks& links_;
  std::mutex mutex_;
  ClockDiscipline discipline_;
  BootTime sampled_at_;
  mutable std::mutex copy_mutex_;
  ClockDiscipline copy_ = discipline_;
  Heartbeat heartbeat_{"clock", longest_gap};
  std::mutex listener_mutex_;
  std::function<void()> listener_;
  std::jthread thread_;
};

}  // namespace snowgun
