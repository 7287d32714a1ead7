// Wakes one thread. Ringing takes no lock and never waits, so a poll core may do it.
#pragma once

#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "core/base/descriptor.h"
#include "core/base/errors.h"
#include "core/base/times.h"

namespace snowgun {

class Doorbell {
 public:
  Doorbell() : event_(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) {
    if (!event_) throw Error("cannot make an event descriptor: {}", error_text());
  }

  // An eventfd, which is readable from ring() until clear(). Writing to it rings.
  [[nodiscard]] int fd() const noexcept { return event_.get(); }
  void ring() const noexcept { eventfd_write(fd(), 1); }
  void clear() const noexcept {
    eventfd_t times = 0;
    eventfd_read(fd(), &times);
  }
  // Returns at once if it has rung since the last wait.
  void wait_for(Nanos limit) const noexcept {
    pollfd watched{fd(), POLLIN, 0};
    const timespec span{limit / 1s, (limit % 1s).count()};
    if (ppoll(&watched, 1, &span, nullptr) > 0) clear();
  }

 private:
  Descriptor<::close> event_;
};

}  // namespace snowgun
