#include "bench/load/socket_channel.h"

#include <netinet/udp.h>

#include "core/base/errors.h"

namespace snowgun {

SocketChannel::SocketChannel(const std::vector<Endpoint>& servers, std::size_t flows_each, bool gso)
    : gso_(gso), epoll_(epoll_create1(EPOLL_CLOEXEC)) {
  const int on = 1;
  const int buffer_bytes = 4 << 20;
  for (std::size_t flow = 0; flow < flows_each * servers.size(); ++flow) {
    const Endpoint& server = servers[flow % servers.size()];
    const UdpSocket& socket = sockets_.emplace_back(connect_udp(server));
    if (!socket)
      throw Error("cannot open flow {} to {}: {}", flow + 1, server.text(), error_text());
    setsockopt(socket.get(), SOL_SOCKET, SO_RCVBUF, &buffer_bytes, sizeof buffer_bytes);
    if (gso) setsockopt(socket.get(), SOL_UDP, UDP_GRO, &on, sizeof on);
  }
  if (sockets_.size() > 1) {
    for (const UdpSocket& socket : sockets_) {
      epoll_event event{.events = EPOLLIN, .data = {.fd = socket.get()}};
      epoll_ctl(epoll_.get(), EPOLL_CTL_ADD, socket.get(), &event);
    }
  }
  const std::size_t room = gso ? 1 << 16 : 2 * max_datagram_size;
  incoming_.resize(max_burst * room);
  for (std::size_t i = 0; i < max_burst; ++i) {
    pieces_[i] = {&incoming_[i * room], room};
    headers_[i].msg_hdr = {.msg_iov = &pieces_[i], .msg_iovlen = 1};
  }
}

// What cannot be sent shows as lost.
void SocketChannel::transmit(std::size_t count, std::size_t size) {
  const int socket = sockets_[turn_++ % sockets_.size()].get();
  size_ = size;
  if (count == 1) {
    ::send(socket, outgoing_.data(), size, 0);
    return;
  }
  std::array<iovec, max_burst> pieces{};
  if (gso_) {
    alignas(cmsghdr) std::array<std::uint8_t, CMSG_SPACE(2)> control{};
    store(control.data(), cmsghdr{CMSG_LEN(2), SOL_UDP, UDP_SEGMENT});
    store(&control[CMSG_LEN(0)], static_cast<std::uint16_t>(size));
    pieces[0] = {outgoing_.data(), count * size};
    const msghdr header{.msg_iov = pieces.data(),
                        .msg_iovlen = 1,
                        .msg_control = control.data(),
                        .msg_controllen = control.size()};
    sendmsg(socket, &header, 0);
    return;
  }
  std::array<mmsghdr, max_burst> headers{};
  for (std::size_t i = 0; i < count; ++i) {
    pieces[i] = {&outgoing_[i * size], size};
    headers[i].msg_hdr = {.msg_iov = &pieces[i], .msg_iovlen = 1};
  }
  sendmmsg(socket, headers.data(), static_cast<unsigned>(count), 0);
}

std::size_t SocketChannel::fetch() {
  int socket = sockets_.front().get();
  if (sockets_.size() > 1) {
    if (ready_.empty()) {
      ready_.resize(max_burst);
      ready_.resize(std::max(epoll_wait(epoll_.get(), ready_.data(), max_burst, 0), 0));
      if (ready_.empty()) return 0;
    }
    socket = ready_.back().data.fd;
    ready_.pop_back();
  }
  return std::max(recvmmsg(socket, headers_.data(), max_burst, 0, nullptr), 0);
}

}  // namespace snowgun
