#include "dataplane/kernel/socket_queue.h"

#include <cerrno>

#include "core/serve/dataplane_settings.h"

namespace snowgun {

SocketQueue::SocketQueue(const CoreSockets& sockets, int stop_event, CoreStats& stats,
                         Tally& arrivals)
    : slots_(kernel_burst), outbox_(stats, arrivals) {
  for (const Socket& socket : sockets) watched_.push_back({socket.get(), POLLIN, 0});
  watched_.push_back({stop_event, POLLIN, 0});
  for (std::size_t i = 0; i < kernel_burst; ++i) offer(i);
}

void SocketQueue::offer(std::size_t slot) noexcept {
  Slot& room = slots_[slot];
  room.piece = {room.payload.data(), room.payload.size()};
  headers_[slot].msg_hdr = {.msg_name = &room.peer,
                            .msg_namelen = sizeof room.peer,
                            .msg_iov = &room.piece,
                            .msg_iovlen = 1,
                            .msg_control = room.control.data(),
                            .msg_controllen = room.control.size()};
}

bool SocketQueue::receive() noexcept {
  // The sockets take turns, so that a flood on one cannot starve another.
  const std::size_t sockets = watched_.size() - 1;
  for (std::size_t tried = 0; tried < sockets; ++tried) {
    turn_ = (turn_ + 1) % sockets;
    const int count =
        recvmmsg(current_socket(), headers_.data(), kernel_burst, MSG_DONTWAIT, nullptr);
    if (count > 0) {
      received_ = count;
      return true;
    }
  }
  return false;
}

void SocketQueue::send(std::span<mmsghdr> sends) noexcept {
  for (std::size_t done = 0; done < sends.size();) {
    const int count = sendmmsg(current_socket(), &sends[done],
                               static_cast<unsigned>(sends.size() - done), MSG_DONTWAIT);
    if (count > 0) {
      done += count;
    } else {
      outbox_.on_send_failed(done++, errno);
    }
  }
  outbox_.clear();
  for (std::size_t i = 0; i < received_; ++i) offer(i);
}

void SocketQueue::sleep() noexcept {
  poll(watched_.data(), watched_.size(), static_cast<int>(longest_sleep / 1ms));
}

}  // namespace snowgun
