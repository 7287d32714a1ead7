#include "tools/client/cpp/net/resolve.h"

#include <netdb.h>
#include <sys/socket.h>

#include <algorithm>
#include <memory>

#include "core/base/bytes.h"
#include "core/base/errors.h"
#include "core/base/text.h"
#include "core/protocol/wire.h"

namespace snowgun {

std::vector<Endpoint> resolve(const std::string& server) {
  const auto [host, port] = HostAndPort::parse(server, default_port);
  if (const auto address = IpAddress::parse(host)) return {{*address, port}};

  const addrinfo hints{.ai_socktype = SOCK_DGRAM};
  addrinfo* found = nullptr;
  if (const int error = getaddrinfo(host.c_str(), nullptr, &hints, &found); error != 0) {
    throw Error("cannot resolve {}: {}", quote(host), gai_strerror(error));
  }
  const std::unique_ptr<addrinfo, decltype(&freeaddrinfo)> owner(found, freeaddrinfo);
  std::vector<Endpoint> endpoints;
  for (; found != nullptr; found = found->ai_next) {
    SocketAddress address{};
    std::memcpy(&address, found->ai_addr, std::min<std::size_t>(found->ai_addrlen, sizeof address));
    const Endpoint endpoint{address.address(), port};
    if (std::ranges::find(endpoints, endpoint) == endpoints.end()) endpoints.push_back(endpoint);
  }
  return endpoints;
}

UdpSocket connect_udp(const Endpoint& server) noexcept {
  const SocketAddress address = server.socket_address();
  UdpSocket udp(socket(address.any.sa_family, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  if (udp && connect(udp.get(), &address.any, address.size()) != 0) return {};
  return udp;
}

}  // namespace snowgun
