// The kernel sockets behind a port. The AF_PACKET and AF_XDP drivers offer no interrupt, and do not
// give their descriptors out, so they are found through /proc. They stay the driver's.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

namespace snowgun {

class DriverSockets {
 public:
  DriverSockets() = default;
  // For a port that has started.
  DriverSockets(std::string_view driver, bool is_bond);

  // The socket that every frame of the port arrives on, for an idle core to wait for. A port with
  // several queues has none, since nothing tells which socket is whose.
  [[nodiscard]] std::optional<int> only_socket() const noexcept { return only_socket_; }

  // An interface that goes down leaves an error on each AF_PACKET socket, which the driver never
  // reads. It would end every wait at once, and hold back the first frame sent afterwards.
  void clear_errors() const noexcept;

 private:
  std::vector<int> sockets_;
  std::optional<int> only_socket_;
};

}  // namespace snowgun
