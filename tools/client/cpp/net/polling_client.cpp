#include <snowgun/polling_client.h>

#include "tools/client/cpp/net/server_sockets.h"

namespace snowgun {

struct PollingClient::Sockets {
  explicit Sockets(const std::vector<std::string>& servers)
      : names(ServerNames(servers).with_an_address()) {}

  ServerNames names;
  std::optional<ServerSockets> open;
};

PollingClient::PollingClient(const std::vector<std::string>& servers, const ClientOptions& options)
    : PollingClient(std::make_unique<Sockets>(servers), options) {}

PollingClient::PollingClient(std::unique_ptr<Sockets> sockets, const ClientOptions& options)
    : Session(sockets->names.texts(), options), sockets_(std::move(sockets)) {
  sockets_->open.emplace(sockets_->names.addresses(), options.flows);
}

PollingClient::~PollingClient() = default;

int PollingClient::fd() noexcept { return sockets_->open->fd(); }

void PollingClient::receive(TimePoint now) noexcept {
  sockets_->open->receive(
      [&](std::size_t server, ConstBytes bytes) { on_datagram(server, bytes, now); },
      [&](std::size_t server, int error) { on_unreachable(server, error, now); });
}

void PollingClient::poll(TimePoint now) noexcept {
  now = keep_time(now);
  receive(now);
  // Each failure makes its server avoided, so this ends.
  while (const auto datagram = next_datagram(now)) {
    if (const int error = sockets_->open->send(*datagram); error != 0)
      on_unreachable(datagram->server, error, now);
  }
}

void PollingClient::set_servers(const std::vector<std::string>& servers) {
  const ServerNames names = ServerNames(servers).with_an_address();
  const Renumbering renumbering(sockets_->names.texts(), names.texts());
  Session::set_servers(names.texts());
  sockets_->open->set_servers(names.addresses(), renumbering);
  sockets_->names = names;
}

}  // namespace snowgun
