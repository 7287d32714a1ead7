#include "control/os/doorbell.h"

#include <poll.h>
#include <sys/eventfd.h>

#include "core/base/errors.h"

namespace snowgun {

Doorbell::Doorbell() : event_(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) {
  if (!event_) throw Error("cannot make an event descriptor: {}", error_text());
}

void Doorbell::ring() const noexcept { eventfd_write(descriptor(), 1); }

void Doorbell::wait_for(Nanos limit) const noexcept {
  pollfd watched{descriptor(), POLLIN, 0};
  const timespec span{limit / 1s, (limit % 1s).count()};
  eventfd_t times = 0;
  if (ppoll(&watched, 1, &span, nullptr) > 0) eventfd_read(descriptor(), &times);
}

}  // namespace snowgun
