// Samples the clocks on a thread of its own, and publishes each new segment to every core.
// Nothing that waits is ever done under its lock, so neither a store nor a log can delay it.
#pragma once

#include <mutex>
#include <thread>

#include "control/os/system_clock.h"
#include "core/serve/core_link.h"

namespace snowgun {

class ClockService {
 public:
  // Takes some milliseconds to calibrate.
  ClockService(const ClockPolicy& policy, const ClockBounds& bounds, ReadTsc read_tsc,
               const CoreLinks& links);

  [[nodiscard]] Moment moment() const;
  [[nodiscard]] ClockReport report() const;
  void accept();

 private:
  void publish();

  ReadTsc read_tsc_;
  const CoreLinks& links_;
  mutable std::mutex mutex_;
  ClockDiscipline discipline_;
  std::jthread thread_;
};

}  // namespace snowgun
