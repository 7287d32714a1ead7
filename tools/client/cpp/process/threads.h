// Starts the library's own threads, so that they take no signals.
#pragma once

#include <csignal>
#include <thread>
#include <utility>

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
  return std::thread([name, own = std::forward<Work>(work)]() mutable {
    pthread_setname_np(pthread_self(), name);
    own();
  });
}

}  // namespace snowgun
