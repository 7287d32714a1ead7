// Wakes one thread. Ringing takes no lock and never waits, so a poll core may do it.
#pragma once

#include "control/os/files.h"
#include "core/base/times.h"

namespace snowgun {

class Doorbell {
 public:
  Doorbell();

  void ring() const noexcept;
  // An eventfd: writing to it rings.
  [[nodiscard]] int descriptor() const noexcept { return event_.get(); }
  // Returns at once if it has rung since the last wait.
  void wait_for(Nanos limit) const noexcept;

 private:
  File event_;
};

}  // namespace snowgun
