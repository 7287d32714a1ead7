// What the library's own threads need: a start that takes no signals, and a way to wake one.
#pragma once

#include <sys/eventfd.h>
#include <unistd.h>

#include <csignal>
#include <thread>

#include "core/base/descriptor.h"
#include "core/base/errors.h"

namespace snowgun {

// A signal for the process must reach one of the application's threads.
template <class Work>
std::thread start_thread(const char* name, Work&& work) {
  struct SignalsBlocked {
    SignalsBlocked() noexcept {
      sigset_t all;
      sigfillset(&all);
      pthread_sigmask(SIG_SETMASK, &all, &before);
    }
    ~SignalsBlocked() { pthread_sigmask(SIG_SETMASK, &before, nullptr); }
    sigset_t before{};
  } const blocked;
  std::thread thread(std::forward<Work>(work));
  pthread_setname_np(thread.native_handle(), name);
  return thread;
}

// A descriptor that is readable from signal() until clear().
class Wakeup {
 public:
  Wakeup() : descriptor_(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) {
    if (!descriptor_) throw Error("cannot make an event descriptor: {}", error_text());
  }

  void signal() const noexcept { eventfd_write(fd(), 1); }
  void clear() const noexcept {
    eventfd_t times = 0;
    eventfd_read(fd(), &times);
  }
  [[nodiscard]] int fd() const noexcept { return descriptor_.get(); }

 private:
  Descriptor<::close> descriptor_;
};

}  // namespace snowgun
