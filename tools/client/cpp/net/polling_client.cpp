#include <snowgun/polling_client.h>

#include "tools/client/cpp/net/transport.h"

namespace snowgun {

struct PollingClient::Sockets {
  explicit Sockets(const std::vector<std::string>& servers)
      : first_names(ServerNames(servers).resolved().with_an_address()) {}

  ServerNames first_names;
  std::optional<Transport> transport;
};

PollingClient::PollingClient(const std::vector<std::string>& servers, const ClientOptions& options)
    : PollingClient(std::make_unique<Sockets>(servers), options) {}

PollingClient::PollingClient(std::unique_ptr<Sockets> sockets, const ClientOptions& options)
    : Session(sockets->first_names.texts(), options), sockets_(std::move(sockets)) {
  sockets_->transport.emplace(supplies(), sockets_->first_names);
}

PollingClient::~PollingClient() = default;

int PollingClient::fd() noexcept { return sockets_->transport->fd(); }

void PollingClient::poll(TimePoint now) noexcept {
  now = keep_time(now);
  sockets_->transport->receive(now);
  sockets_->transport->send(now);
}

void PollingClient::warm_up() {
  using Clock = std::chrono::steady_clock;
  const TimePoint limit = Clock::now() + supplies().link.settings.deadline;
  take_refusal();
  for (poll(Clock::now()); !try_warm_up(); poll(Clock::now())) {
    const Cause refusal = take_refusal();
    if (refusal != Cause::none || Clock::now() >= limit)
      throw error(std::max(refusal, Cause::unavailable));
    wait_on({fd()}, std::min(next_deadline(), limit));
  }
}

void PollingClient::set_servers(const std::vector<std::string>& servers) {
  const ServerNames names = ServerNames(servers).resolved().with_an_address();
  supplies();  // which notices a fork
  sockets_->transport->set_names(names);
}

}  // namespace snowgun
