#include "bench/load/text_channel.h"

#include <netinet/tcp.h>

#include "core/base/errors.h"

namespace snowgun {

// The key is one that no application would be counting with.
TextChannel::TextChannel(const Endpoint& server, Peer peer)
    : socket_(socket(server.socket_address().any.sa_family, SOCK_STREAM | SOCK_CLOEXEC, 0)),
      command_(peer == Peer::redis ? "*2\r\n$4\r\nINCR\r\n$13\r\nsnowgun-bench\r\n"
                                   : "incr snowgun-bench 1\r\n") {
  const SocketAddress address = server.socket_address();
  const int on = 1;
  if (connect(socket_.get(), &address.any, address.size()) != 0)
    throw Error("cannot connect to {}: {}", server.text(), error_text());
  setsockopt(socket_.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  // It changes a number only if it is there, and in place only if its length stays the same.
  if (peer == Peer::memcached) unsent_ = "add snowgun-bench 0 0 13 noreply\r\n1000000000000\r\n";
}

void TextChannel::flush() {
  if (unsent_.empty()) return;
  const ssize_t sent =
      ::send(socket_.get(), unsent_.data(), unsent_.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
  if (sent > 0) unsent_.erase(0, sent);
}

std::string_view TextChannel::fetch() {
  const ssize_t size = recv(socket_.get(), incoming_.data(), incoming_.size(), MSG_DONTWAIT);
  return {incoming_.data(), static_cast<std::size_t>(std::max<ssize_t>(size, 0))};
}

}  // namespace snowgun
