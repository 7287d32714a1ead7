#include <snowgun/polling_client.h>
#include <sys/epoll.h>

#include "core/base/errors.h"
#include "core/protocol/trailer.h"
#include "core/protocol/wire.h"
#include "tools/client/cpp/net/resolve.h"

namespace snowgun {

struct PollingClient::Sockets {
  Sockets(const std::vector<std::string>& servers, std::size_t flows_each)
      : flows(flows_each), endpoints(resolve_all(servers)) {}

  // A forked child may have closed the inherited descriptors, and reused their numbers. So they are
  // left alone, to close at its exec or exit.
  void abandon() noexcept {
    for (UdpSocket& socket : open) socket.release();
    epoll.release();
  }

  // Sockets open at first use, so that a route which appears later is found. Returns an errno.
  int send(const Datagram& datagram) noexcept {
    const std::size_t index = datagram.server * flows + datagram.flow;
    if (!open[index]) {
      UdpSocket socket = connect_udp(endpoints[datagram.server]);
      epoll_event event{.events = EPOLLIN, .data = {.u64 = index}};
      if (!socket || epoll_ctl(epoll.get(), EPOLL_CTL_ADD, socket.get(), &event) != 0) return errno;
      open[index] = std::move(socket);
    }
    return ::send(open[index].get(), datagram.bytes.data(), datagram.bytes.size(), 0) < 0 ? errno
                                                                                          : 0;
  }

  [[nodiscard]] std::vector<std::string> names() const {
    std::vector<std::string> texts(endpoints.size());
    std::ranges::transform(endpoints, texts.begin(), &Endpoint::text);
    return texts;
  }

  std::size_t flows;
  std::vector<Endpoint> endpoints;
  std::vector<UdpSocket> open;
  Descriptor<::close> epoll;
  std::uint64_t generation = 0;
};

PollingClient::PollingClient(const std::vector<std::string>& servers, const ClientOptions& options)
    : PollingClient(std::make_unique<Sockets>(servers, options.flows), options) {}

PollingClient::PollingClient(std::unique_ptr<Sockets> sockets, const ClientOptions& options)
    : Session(sockets->names(), options), sockets_(std::move(sockets)) {
  sockets_->open.resize(sockets_->endpoints.size() * sockets_->flows);
  if (fd() < 0) throw Error("cannot make an epoll descriptor: {}", error_text());
}

PollingClient::~PollingClient() {
  if (sockets_->generation != generation()) sockets_->abandon();
}

int PollingClient::fd() noexcept {
  if (std::exchange(sockets_->generation, generation()) != generation()) {
    sockets_->abandon();
    sockets_->epoll = Descriptor<::close>(epoll_create1(EPOLL_CLOEXEC));
  }
  return sockets_->epoll.get();
}

// Whatever is left keeps fd() readable.
void PollingClient::receive(TimePoint now) noexcept {
  std::array<epoll_event, 16> events;
  std::array<std::uint8_t, max_datagram_size + trailer_size + 1> bytes;
  const int count = epoll_wait(fd(), events.data(), events.size(), 0);
  for (int i = 0; i < count; ++i) {
    const std::size_t index = events[i].data.u64;
    const ssize_t size = recv(sockets_->open[index].get(), bytes.data(), bytes.size(), 0);
    if (size >= 0) {
      on_datagram(index / sockets_->flows, {bytes.data(), static_cast<std::size_t>(size)}, now);
    } else if (errno != EAGAIN) {
      on_unreachable(index / sockets_->flows, errno, now);
    }
  }
}

void PollingClient::poll(TimePoint now) noexcept {
  receive(now);
  // Each failure makes its server avoided, so this ends.
  while (const auto datagram = next_datagram(now)) {
    if (const int error = sockets_->send(*datagram); error != 0)
      on_unreachable(datagram->server, error, now);
  }
}

}  // namespace snowgun
