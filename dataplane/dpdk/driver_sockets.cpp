#include "dataplane/dpdk/driver_sockets.h"

#include <sys/socket.h>

#include <filesystem>

#include "core/base/text.h"

namespace snowgun {
namespace {

std::vector<int> open_sockets_of(int family) {
  std::vector<int> sockets;
  std::error_code without_proc;
  for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fd", without_proc)) {
    const auto descriptor =
        static_cast<int>(to_unsigned(entry.path().filename().native()).value_or(0));
    int domain = AF_UNSPEC;
    socklen_t size = sizeof domain;
    if (getsockopt(descriptor, SOL_SOCKET, SO_DOMAIN, &domain, &size) == 0 && domain == family)
      sockets.push_back(descriptor);
  }
  return sockets;
}

}  // namespace

// A process has one port, and nothing else in it opens a socket of these families.
std::vector<int> find_driver_sockets(std::string_view driver) {
  if (driver == "net_af_packet") return open_sockets_of(AF_PACKET);
  if (driver == "net_af_xdp") return open_sockets_of(AF_XDP);
  return {};
}

}  // namespace snowgun
