#include "tools/client/cpp/net/server_sockets.h"

#include "tools/client/cpp/session/server_watch.h"

namespace snowgun {

ServerSockets::ServerSockets(const std::vector<ServerAddress>& servers, std::size_t flows)
    : flows_(flows) {
  if (fd() < 0) throw Error("cannot make an epoll descriptor: {}", error_text());
  set_servers(servers, Renumbering({}, std::vector<std::string>(servers.size())));
}

ServerSockets::~ServerSockets() {
  if (!*opened_here_) abandon();
}

// A forked child may have closed the inherited descriptors, and reused their numbers. So they are
// left alone, to close at its exec or exit.
void ServerSockets::abandon() noexcept {
  for (Server& server : servers_) {
    for (UdpSocket& socket : server.flows) socket.release();
  }
  epoll_.release();
}

int ServerSockets::fd() noexcept {
  if (!std::exchange(*opened_here_, true)) {
    abandon();
    epoll_ = Descriptor<::close>(epoll_create1(EPOLL_CLOEXEC));
  }
  return epoll_.get();
}

bool ServerSockets::watch(int operation, std::size_t server, std::size_t flow) noexcept {
  epoll_event event{.events = EPOLLIN, .data = {.u64 = server * flows_ + flow}};
  return epoll_ctl(epoll_.get(), operation, servers_[server].flows[flow].get(), &event) == 0;
}

void ServerSockets::set_servers(const std::vector<ServerAddress>& servers,
                                const Renumbering& renumbering) {
  fd();
  // Closing a socket would not be enough, since a forked child may hold it too.
  const auto for_each_open = [&](int operation) {
    for (std::size_t server = 0; server < servers_.size(); ++server) {
      for (std::size_t flow = 0; flow < flows_; ++flow) {
        if (servers_[server].flows[flow]) watch(operation, server, flow);
      }
    }
  };
  for_each_open(EPOLL_CTL_DEL);
  renumbering.apply(servers_);
  for (std::size_t i = 0; i < servers.size(); ++i) {
    servers_[i].endpoint = servers[i].endpoint;
    servers_[i].flows.resize(flows_);
  }
  for_each_open(EPOLL_CTL_ADD);
}

// Sockets open at first use, so that a route which appears later is found.
int ServerSockets::send(const Session::Datagram& datagram) noexcept {
  fd();
  Server& server = servers_[datagram.server];
  if (!server.endpoint) return name_unresolved;
  UdpSocket& socket = server.flows[datagram.flow];
  if (!socket) {
    socket = connect_udp(*server.endpoint);
    if (!socket || !watch(EPOLL_CTL_ADD, datagram.server, datagram.flow)) {
      const int error = errno;
      socket = {};
      return error;
    }
  }
  return ::send(socket.get(), datagram.bytes.data(), datagram.bytes.size(), 0) < 0 ? errno : 0;
}

}  // namespace snowgun
