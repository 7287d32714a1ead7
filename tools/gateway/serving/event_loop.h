// The gateway's one thread waits here.
#pragma once

#include <snowgun/session.h>
#include <sys/epoll.h>

#include <functional>

#include "control/os/files.h"

namespace snowgun {

class EventLoop {
 public:
  using Handler = std::function<void()>;

  EventLoop() : epoll_(epoll_create1(EPOLL_CLOEXEC)) {
    if (!epoll_) throw Error("cannot make an epoll descriptor: {}", error_text());
  }

  // A handler may be called when there is nothing to do.
  // It must not watch or forget its own descriptor.
  void watch(int descriptor, Handler handler) {
    if (handlers_.size() <= static_cast<std::size_t>(descriptor)) handlers_.resize(descriptor + 1);
    handlers_[descriptor] = std::make_unique<Handler>(std::move(handler));
    control(EPOLL_CTL_ADD, descriptor, EPOLLIN);
  }
  void change(int descriptor, std::uint32_t events) { control(EPOLL_CTL_MOD, descriptor, events); }
  void forget(int descriptor) {
    control(EPOLL_CTL_DEL, descriptor, 0);
    handlers_[descriptor].reset();
  }

  // `on_wake` comes before any handler, since ids may have grown old during the wait.
  void run_once(TimePoint until, const Handler& on_wake) {
    // Under load the next request is near, and spinning costs us less than a wake-up costs it.
    constexpr std::chrono::microseconds spin{30};
    const auto wait = until <= now_ || now_ < worked_at_ + spin
                          ? 0
                          : std::chrono::ceil<std::chrono::milliseconds>(until - now_).count();
    const int count = epoll_wait(epoll_.get(), events_.data(), static_cast<int>(events_.size()),
                                 static_cast<int>(wait));
    now_ = std::chrono::steady_clock::now();
    if (count > 0) worked_at_ = now_;
    on_wake();
    for (int i = 0; i < count; ++i) {
      if (const auto& handler = handlers_[events_[i].data.fd]) (*handler)();
    }
  }

  [[nodiscard]] TimePoint now() const noexcept { return now_; }

 private:
  void control(int operation, int descriptor, std::uint32_t events) {
    epoll_event event{.events = events, .data = {.fd = descriptor}};
    epoll_ctl(epoll_.get(), operation, descriptor, &event);
  }

  File epoll_;
  std::vector<std::unique_ptr<Handler>> handlers_;  // by descriptor
  std::array<epoll_event, 256> events_{};
  TimePoint worked_at_;
  TimePoint now_ = std::chrono::steady_clock::now();
};

}  // namespace snowgun
