// A connected UDP socket for each server and flow, behind one descriptor to wait on. Only a change
// of servers allocates. The child of a fork gets new sockets.
#pragma once

#include <snowgun/session.h>
#include <sys/epoll.h>
#include <sys/socket.h>

#include "core/protocol/trailer.h"
#include "tools/client/cpp/checks/renumbering.h"
#include "tools/client/cpp/net/resolve.h"
#include "tools/client/cpp/net/server_names.h"
#include "tools/client/cpp/session/fork_wiped.h"

namespace snowgun {

class ServerSockets {
 public:
  // Throws Error.
  ServerSockets(const std::vector<ServerAddress>& servers, std::size_t flows);
  ServerSockets(const ServerSockets&) = delete;
  ServerSockets& operator=(const ServerSockets&) = delete;
  ~ServerSockets();

  void set_servers(const std::vector<ServerAddress>& servers, const Renumbering& renumbering);

  int fd() noexcept;
  // Returns an errno, or name_unresolved.
  int send(const Session::Datagram& datagram) noexcept;

  // Reads a bounded amount, and says whether there was any. Whatever is left keeps fd() readable.
  template <class OnDatagram, class OnError>
  bool receive(OnDatagram&& on_datagram, OnError&& on_error) noexcept {
    std::array<epoll_event, 16> events;
    std::array<std::uint8_t, max_datagram_size + trailer_size + 1> bytes;
    const int count = epoll_wait(fd(), events.data(), events.size(), 0);
    for (int i = 0; i < count; ++i) {
      const std::size_t server = events[i].data.u64 / flows_;
      const UdpSocket& socket = servers_[server].flows[events[i].data.u64 % flows_];
      const ssize_t size = recv(socket.get(), bytes.data(), bytes.size(), 0);
      if (size >= 0) {
        on_datagram(server, ConstBytes(bytes.data(), static_cast<std::size_t>(size)));
      } else if (errno != EAGAIN) {
        on_error(server, errno);
      }
    }
    return count > 0;
  }

 private:
  struct Server {
    std::optional<Endpoint> endpoint;
    std::vector<UdpSocket> flows;
  };

  void abandon() noexcept;
  bool watch(int operation, std::size_t server, std::size_t flow) noexcept;

  std::size_t flows_;
  std::vector<Server> servers_;
  Descriptor<::close> epoll_;
  ForkWiped<bool> opened_here_;
};

}  // namespace snowgun
