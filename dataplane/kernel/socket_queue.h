// One core's queue on plain sockets: recvmmsg and sendmmsg.
#pragma once

#include <poll.h>

#include <memory>
#include <vector>

#include "dataplane/kernel/outbox.h"
#include "dataplane/kernel/udp_sockets.h"

namespace snowgun {

class SocketQueue {
 public:
  SocketQueue(const CoreSockets& sockets, int stop_event, CoreStats& stats, Tally& arrivals);

  bool receive() noexcept;
  void sleep() noexcept;

  template <class Service>
  void answer(Service& service) noexcept {
    for (std::size_t i = 0; i < received_; ++i) {
      const Bytes payload(slots_[i].payload.data(), headers_[i].msg_len);
      outbox_.take(Arrival::from(current_socket(), headers_[i].msg_hdr, payload));
    }
    send(outbox_.answer(service));
  }

 private:
  struct Slot {
    SocketAddress peer;
    iovec piece;
    alignas(cmsghdr) std::array<std::uint8_t, control_room> control;
    std::array<std::uint8_t, payload_room> payload;
  };

  void offer(std::size_t slot) noexcept;
  void send(std::span<mmsghdr> sends) noexcept;
  [[nodiscard]] int current_socket() const noexcept { return watched_[turn_].fd; }

  std::vector<pollfd> watched_;  // the sockets, and then the stop event
  std::size_t turn_ = 0;
  std::vector<Slot> slots_;
  std::array<mmsghdr, kernel_burst> headers_{};
  std::size_t received_ = 0;
  Outbox outbox_;
};

}  // namespace snowgun
