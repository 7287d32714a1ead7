// Load over kernel UDP sockets. Each socket is a flow, and they take turns to send a burst.
#pragma once

#include <sys/epoll.h>
#include <sys/socket.h>

#include <array>
#include <vector>

#include "bench/load/generator.h"
#include "tools/client/cpp/net/resolve.h"

namespace snowgun {

class SocketChannel {
 public:
  // With `gso`, a burst makes one trip through the kernel, in both directions.
  SocketChannel(const std::vector<Endpoint>& servers, std::size_t flows_each, bool gso);

  template <class Fill>
  void send(std::size_t count, std::size_t size, Fill&& fill) {
    burst_.clear();
    for (std::size_t i = 0; i < count; ++i) burst_.add({&outgoing_[i * size], size});
    fill(burst_);
    transmit(count, size);
  }

  template <class OnBurst>
  bool receive(OnBurst&& on_burst) {
    const std::size_t count = fetch();
    burst_.clear();
    for (std::size_t i = 0; i < count; ++i) {
      // What GRO has joined is all of the size that was sent.
      const Bytes bytes(static_cast<std::uint8_t*>(pieces_[i].iov_base), headers_[i].msg_len);
      const std::size_t size = gso_ ? size_ : bytes.size();
      for (std::size_t at = 0; at < bytes.size(); at += size) {
        burst_.add(bytes.subspan(at, std::min(size, bytes.size() - at)));
        if (burst_.size < max_burst) continue;
        on_burst(burst_);
        burst_.clear();
      }
    }
    if (burst_.size > 0) on_burst(burst_);
    return count > 0;
  }

 private:
  void transmit(std::size_t count, std::size_t size);
  std::size_t fetch();

  bool gso_;
  std::vector<UdpSocket> sockets_;
  Descriptor<::close> epoll_;
  std::vector<epoll_event> ready_;
  std::size_t turn_ = 0;
  std::size_t size_ = message_size;
  std::array<std::uint8_t, max_burst*(max_datagram_size + trailer_size)> outgoing_{};
  Burst burst_;
  std::vector<std::uint8_t> incoming_;
  std::array<iovec, max_burst> pieces_{};
  std::array<mmsghdr, max_burst> headers_{};
};

}  // namespace snowgun
