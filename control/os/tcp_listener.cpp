#include "control/os/tcp_listener.h"

#include <sys/socket.h>

namespace snowgun {

File listen_tcp(const Endpoint& endpoint, std::string_view setting) {
  const SocketAddress address = endpoint.socket_address();
  File listener(socket(address.any.sa_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  const int on = 1;
  if (!listener || setsockopt(listener.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) != 0 ||
      bind(listener.get(), &address.any, address.size()) != 0 ||
      listen(listener.get(), SOMAXCONN) != 0) {
    throw Error("cannot listen on {}: {}; choose another address with {}", endpoint.text(),
                error_text(), setting);
  }
  return listener;
}

}  // namespace snowgun
