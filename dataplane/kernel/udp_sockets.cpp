#include "dataplane/kernel/udp_sockets.h"

#include <netinet/udp.h>
#include <sys/socket.h>

#include <thread>

#include "core/base/errors.h"
#include "core/base/times.h"

namespace snowgun {
namespace {

constexpr int buffer_bytes = 4 << 20;  // the kernel caps it at net.core.rmem_max

// The socket of a killed process that used io_uring stays bound for a moment.
constexpr int bind_attempts = 100;
constexpr Nanos bind_pause = 10ms;

void set_option(const Socket& socket, int level, int name, int value = 1) {
  if (setsockopt(socket.get(), level, name, &value, sizeof value) != 0) {
    throw Error("cannot set socket option {}/{}: {}", level, name, error_text());
  }
}

Socket open_udp_socket(const Endpoint& endpoint) {
  const bool v4 = endpoint.address.is_v4();
  Socket socket(::socket(v4 ? AF_INET : AF_INET6, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  if (!socket) throw Error("cannot open a socket for {}: {}", endpoint.text(), error_text());
  if (!v4) set_option(socket, IPPROTO_IPV6, IPV6_V6ONLY);
  // A socket bound to every address has to be told which one each request was sent to.
  if (endpoint.address.is_wildcard()) {
    set_option(socket, v4 ? IPPROTO_IP : IPPROTO_IPV6, v4 ? IP_PKTINFO : IPV6_RECVPKTINFO);
  }
  set_option(socket, SOL_SOCKET, SO_RCVBUF, buffer_bytes);
  set_option(socket, SOL_SOCKET, SO_SNDBUF, buffer_bytes);
  return socket;
}

void bind_to(const Socket& socket, const Endpoint& endpoint) {
  const SocketAddress address = endpoint.socket_address();
  for (int attempt = 1; bind(socket.get(), &address.any, address.size()) != 0; ++attempt) {
    const int error = errno;
    if (error != EADDRINUSE || attempt == bind_attempts) {
      throw Error("cannot listen on {}: {}; {}", endpoint.text(), error_text(error),
                  error == EADDRINUSE ? "stop the program that has it, or choose another port"
                                      : "check the address and the port");
    }
    std::this_thread::sleep_for(bind_pause);
  }
}

}  // namespace

std::vector<CoreSockets> bind_udp_sockets(const std::vector<Endpoint>& endpoints,
                                          std::size_t cores) {
  std::vector<CoreSockets> sockets(cores);
  for (const Endpoint& endpoint : endpoints) {
    for (std::size_t core = 0; core < cores; ++core) {
      const Socket& socket = sockets[core].emplace_back(open_udp_socket(endpoint));
      // The first binds alone and only then agrees to share, so a second daemon is refused.
      if (core == 0) bind_to(socket, endpoint);
      if (cores > 1) set_option(socket, SOL_SOCKET, SO_REUSEPORT);
      if (core > 0) bind_to(socket, endpoint);
    }
  }
  return sockets;
}

void accept_merged_datagrams(const std::vector<CoreSockets>& sockets) {
  const int on = 1;
  for (const CoreSockets& own : sockets) {
    for (const Socket& socket : own)
      setsockopt(socket.get(), SOL_UDP, UDP_GRO, &on, sizeof on);  // only slower without
  }
}

}  // namespace snowgun
