// Takes the signals that steer a server as events, on the thread that asks for them.
#pragma once

#include <chrono>
#include <csignal>
#include <initializer_list>
#include <optional>

namespace snowgun {

class Signals {
 public:
  // Before any thread starts, so that all of them inherit the mask.
  Signals() {
    sigemptyset(&set_);
    for (const int number : {SIGTERM, SIGINT, SIGHUP}) sigaddset(&set_, number);
    pthread_sigmask(SIG_BLOCK, &set_, nullptr);
    // A closed log or a file size limit is an error to report, not a reason to die.
    std::signal(SIGPIPE, SIG_IGN);
    std::signal(SIGXFSZ, SIG_IGN);
  }

  [[nodiscard]] int wait() const {
    int number = 0;
    sigwait(&set_, &number);
    return number;
  }

  [[nodiscard]] std::optional<int> wait_for(std::chrono::nanoseconds longest) const {
    const auto seconds = std::chrono::floor<std::chrono::seconds>(longest);
    const timespec limit{seconds.count(), (longest - seconds).count()};
    const int number = sigtimedwait(&set_, nullptr, &limit);
    return number > 0 ? std::optional(number) : std::nullopt;
  }

  [[nodiscard]] const sigset_t& set() const noexcept { return set_; }

 private:
  sigset_t set_{};
};

}  // namespace snowgun
