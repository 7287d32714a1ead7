#include "control/store/zookeeper/servers.h"

#include <netdb.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <map>
#include <thread>

#include "control/os/entropy.h"
#include "core/base/descriptor.h"

namespace snowgun::zk {
namespace {

constexpr std::size_t max_status_size = 4096;
constexpr int interruption_poll_ms = 20;

struct Resolved {
  int code;
  std::vector<Endpoint> addresses;
};

// Starts to look the name up, unless that is under way. Nothing until it has ended.
// A lookup cannot be interrupted, and glibc writes to its request until it ends. So the requests
// outlive their callers, and the process's destructors, and the next caller takes one over.
std::optional<Resolved> try_resolve(const HostAndPort& server) {
  static constexpr addrinfo hints{.ai_socktype = SOCK_STREAM};
  static std::mutex mutex;
  static auto& requests = *new std::map<std::string, gaicb>;

  const std::lock_guard lock(mutex);
  const auto [entry, is_new] = requests.try_emplace(server.host);
  gaicb* request = &entry->second;
  Resolved resolved{};
  if (is_new) {
    *request = {.ar_name = entry->first.c_str(), .ar_request = &hints};
    resolved.code = getaddrinfo_a(GAI_NOWAIT, &request, 1, nullptr);
  }
  if (resolved.code == 0) resolved.code = gai_error(request);
  if (resolved.code == EAI_INPROGRESS) return std::nullopt;
  for (const addrinfo* each = request->ar_result; each != nullptr; each = each->ai_next)
    resolved.addresses.push_back({SocketAddress::copy_of(*each->ai_addr).address(), server.port});
  freeaddrinfo(request->ar_result);
  requests.erase(entry);
  return resolved;
}

Failure unresolved(const std::string& problem) {
  return {Failure::Kind::no_answer, "its name cannot be resolved: " + problem};
}

void await_socket(int socket, short event, BootTime deadline, const Patience& patience) {
  for (pollfd watched{socket, event}; poll(&watched, 1, interruption_poll_ms) <= 0;) {
    if (patience.stop.stop_requested() || boot_now() >= deadline) throw patience.exhausted();
  }
}

}  // namespace

std::vector<Endpoint> addresses_of(const std::string& server, Patience& patience) {
  const HostAndPort parts = HostAndPort::parse(server, 0);
  if (const auto address = IpAddress::parse(parts.host)) return {{*address, parts.port}};

  // It is polled, since gai_suspend would not see a stop.
  const BootTime began = boot_now();
  std::optional<Resolved> resolved;
  while (!(resolved = try_resolve(parts))) {
    const Nanos waited = boot_now() - began;
    patience.longest_wait = std::max(patience.longest_wait, waited);
    if (patience.stop.stop_requested() || waited >= patience.limit)
      throw unresolved(patience.exhausted().what());
    std::this_thread::sleep_for(2ms);
  }
  std::vector<Endpoint> addresses = std::move(resolved->addresses);
  if (addresses.empty()) throw unresolved(gai_strerror(resolved->code));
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
