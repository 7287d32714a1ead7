#include "control/store/zookeeper/servers.h"

#include <netdb.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cstring>
#include <memory>
#include <thread>

#include "control/os/entropy.h"
#include "core/base/descriptor.h"

namespace snowgun::zk {
namespace {

constexpr std::size_t max_status_size = 4096;
constexpr int interruption_poll_ms = 20;

struct Lookup {
  std::mutex mutex;
  std::condition_variable_any changed;
  std::optional<int> result;
  std::vector<Endpoint> addresses;

  void run(const HostAndPort& server) {
    const addrinfo hints{.ai_socktype = SOCK_STREAM};
    addrinfo* found = nullptr;
    const int code = getaddrinfo(server.host.c_str(), nullptr, &hints, &found);
    const std::lock_guard lock(mutex);
    for (const addrinfo* each = found; each != nullptr; each = each->ai_next) {
      SocketAddress address{};
      std::memcpy(&address, each->ai_addr, std::min<std::size_t>(each->ai_addrlen, sizeof address));
      addresses.push_back({address.address(), server.port});
    }
    if (found != nullptr) freeaddrinfo(found);
    result = code;
    changed.notify_all();
  }
};

void await_socket(int socket, short event, BootTime deadline, const Patience& patience) {
  for (pollfd watched{socket, event}; poll(&watched, 1, interruption_poll_ms) <= 0;) {
    if (patience.stop.stop_requested() || boot_now() >= deadline) throw patience.exhausted();
  }
}

}  // namespace

std::vector<Endpoint> addresses_of(const std::string& server, Patience& patience) {
  const HostAndPort parts = HostAndPort::parse(server, 0);
  if (const auto address = IpAddress::parse(parts.host)) return {{*address, parts.port}};

  // getaddrinfo cannot be interrupted, so a slow one is left to finish by itself.
  const auto lookup = std::make_shared<Lookup>();
  std::thread([lookup, parts] { lookup->run(parts); }).detach();
  std::unique_lock lock(lookup->mutex);
  std::string problem;
  try {
    patience.wait(lookup->changed, lock, [&] { return lookup->result.has_value(); });
    problem = gai_strerror(lookup->result.value_or(0));
  } catch (const Failure& failure) {
    problem = failure.what();
  }
  std::vector<Endpoint> addresses = lookup->addresses;
  if (addresses.empty())
    throw Failure(Failure::Kind::no_answer, "its name cannot be resolved: " + problem);
  std::rotate(addresses.begin(), addresses.begin() + random_seed() % addresses.size(),
              addresses.end());
  return addresses;
}

std::string status_of(const Endpoint& server, const Patience& patience) {
  const BootTime deadline = boot_now() + patience.limit;
  const SocketAddress address = server.socket_address();
  const Descriptor<close> link(
      socket(address.any.sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  if (!link || (connect(link.get(), &address.any, address.size()) != 0 && errno != EINPROGRESS))
    throw Failure(Failure::Kind::no_answer, error_text());
  await_socket(link.get(), POLLOUT, deadline, patience);
  if (send(link.get(), "srvr", 4, MSG_NOSIGNAL) < 0)
    throw Failure(Failure::Kind::no_answer, error_text());

  std::string status(max_status_size, '\0');
  std::size_t size = 0;
  while (size < status.size()) {
    await_socket(link.get(), POLLIN, deadline, patience);
    const ssize_t more = recv(link.get(), &status[size], status.size() - size, 0);
    if (more <= 0) break;
    size += more;
  }
  status.resize(size);
  return status;
}

std::string why_not_serving(const Endpoint& server, const Patience& patience) {
  try {
    const std::string status = status_of(server, patience);
    if (status.find("not currently serving") != std::string::npos ||
        status.find("Mode: read-only") != std::string::npos) {
      return "it is not serving: it is starting, or its ensemble has no quorum";
    }
    return "it closed the connection; check that this is ZooKeeper's plain client port, and its "
           "maxClientCnxns";
  } catch (const Failure& failure) {
    return failure.what();
  }
}

}  // namespace snowgun::zk
