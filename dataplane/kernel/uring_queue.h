// One core's queue on io_uring: a multishot receive on each socket fills buffers from a ring, and
// one submit sends a burst's replies. It must be made on the thread that uses it.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "dataplane/kernel/outbox.h"
#include "dataplane/kernel/udp_sockets.h"

struct io_uring_cqe;

namespace snowgun {

class UringQueue {
 public:
  // Why io_uring cannot be used here; empty if it can.
  static std::string obstacle();

  UringQueue(const CoreSockets& sockets, int stop_event, CoreStats& stats);
  UringQueue(const UringQueue&) = delete;
  UringQueue& operator=(const UringQueue&) = delete;
  ~UringQueue();

  bool receive() noexcept;
  void sleep() noexcept;

  template <class Service>
  void answer(Service& service) noexcept {
    in_use_ = std::min(arrived_ - released_, kernel_burst);
    for (std::size_t i = 0; i < in_use_; ++i) {
      outbox_.take(inbox_[(released_ + i) % buffer_count].arrival);
    }
    send(outbox_.answer(service));
  }

 private:
  static constexpr std::size_t buffer_count = 128;

  struct Ring;
  struct Filled {
    Arrival arrival;
    std::uint16_t buffer;
  };
  struct Listener {
    int socket;
    bool armed = false;
  };

  void reap() noexcept;
  void on_received(const io_uring_cqe& completion) noexcept;
  void release_burst() noexcept;
  void arm() noexcept;
  void send(std::span<mmsghdr> sends) noexcept;

  std::unique_ptr<Ring> ring_;
  std::vector<Listener> listeners_;
  // Every filled buffer, oldest first. It cannot overflow, since it has a place for each.
  std::array<Filled, buffer_count> inbox_{};
  std::size_t arrived_ = 0;
  std::size_t released_ = 0;
  std::size_t in_use_ = 0;  // the oldest, whose replies are being sent
  std::size_t sends_in_flight_ = 0;
  Outbox outbox_;
};

}  // namespace snowgun
