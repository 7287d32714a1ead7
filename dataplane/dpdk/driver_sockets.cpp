#include "dataplane/dpdk/driver_sockets.h"

#include <sys/socket.h>

#include <filesystem>

#include "core/base/text.h"

namespace snowgun {
namespace {

std::optional<int> read_option(int descriptor, int option) noexcept {
  int value = 0;
  socklen_t size = sizeof value;
  if (getsockopt(descriptor, SOL_SOCKET, option, &value, &size) != 0) return std::nullopt;
  return value;
}

std::vector<int> open_sockets_of(int family) {
  std::vector<int> sockets;
  std::error_code without_proc;
  for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fd", without_proc)) {
    const auto descriptor =
        static_cast<int>(to_unsigned(entry.path().filename().native()).value_or(0));
    if (read_option(descriptor, SO_DOMAIN) == family) sockets.push_back(descriptor);
  }
  return sockets;
}

}  // namespace

// A process has one port, and nothing else in it opens a socket of these families.
DriverSockets::DriverSockets(std::string_view driver, bool is_bond) {
  if (driver == "net_af_packet" || is_bond) sockets_ = open_sockets_of(AF_PACKET);
  if (driver == "net_af_xdp") sockets_ = open_sockets_of(AF_XDP);
  // A bond has other members, or frames of its own to send.
  if (sockets_.size() == 1 && !is_bond) only_socket_ = sockets_.front();
}

void DriverSockets::clear_errors() const noexcept {
  for (const int socket : sockets_) read_option(socket, SO_ERROR);
}

}  // namespace snowgun
