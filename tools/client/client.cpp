#include <poll.h>
#include <snowgun/client.h>
#include <sys/socket.h>

#include <algorithm>
#include <random>
#include <thread>

#include "core/errors.h"
#include "core/text.h"
#include "core/times.h"
#include "core/wire.h"
#include "tools/client/resolve.h"

namespace snowgun {
namespace {

using Clock = std::chrono::steady_clock;

constexpr auto reply_patience = 200ms;
constexpr Nanos pause_after_all_failed = 20ms;

struct Server {
  std::string name;
  UdpSocket socket;
  std::string trouble;
};

std::optional<Grant> exchange(Server& server, const Request& request) {
  std::array<std::uint8_t, message_size + 1> bytes{};
  write_request(bytes.data(), request);
  send(server.socket.get(), bytes.data(), message_size, 0);
  server.trouble = "no answer";
  pollfd waiting{server.socket.get(), POLLIN, 0};
  for (const auto limit = Clock::now() + reply_patience;
       Clock::now() < limit && poll(&waiting, 1, reply_patience.count()) > 0;) {
    const ssize_t size = recv(server.socket.get(), bytes.data(), bytes.size(), 0);
    if (size < 0 && errno != EAGAIN) {
      server.trouble = error_text();
      break;
    }
    const auto reply = size == message_size ? read_reply(bytes.data()) : std::nullopt;
    if (reply && reply->tag == request.tag) {
      server.trouble = name_of(reply->grant.status);
      return reply->grant;
    }
  }
  return std::nullopt;
}

}  // namespace

struct Client::State {
  ClientOptions options;
  std::vector<Server> servers;
  std::size_t current = 0;
  std::uint64_t tag = 0;
  std::uint32_t max_batch = UINT32_MAX;
};

Client::Client(const std::vector<std::string>& servers, ClientOptions options)
    : state_(std::make_unique<State>(State{std::move(options)})) {
  for (const std::string& name : servers) {
    for (const Endpoint& endpoint : resolve(name)) {
      state_->servers.push_back({endpoint.text(), connect_udp(endpoint)});
    }
  }
  if (state_->servers.empty()) throw ConfigError("no server is named");
  std::random_device entropy;
  state_->tag = std::uint64_t{entropy()} << 32 | entropy();
}

Client::~Client() = default;

Run Client::take(std::uint32_t count) {
  auto& [options, servers, current, tag, max_batch] = *state_;
  for (const auto limit = Clock::now() + options.deadline; Clock::now() < limit;) {
    const Request request{
        .count = std::min(count, max_batch), .tag = ++tag, .stream = crc32c(options.stream)};
    const Grant grant =
        exchange(servers[current], request).value_or(Grant::refusal(Status::no_lease));
    if (grant.status == Status::ok) return {grant.value, grant.count, grant.step};
    if (grant.status == Status::too_many) {
      max_batch = static_cast<std::uint32_t>(grant.value);
    } else if (grant.status == Status::busy &&
               std::chrono::microseconds(grant.value) <= pause_after_all_failed) {
      std::this_thread::sleep_for(std::chrono::microseconds(grant.value));
    } else if (grant.status >= Status::unknown_stream) {
      throw Error("{} answers {} for stream {}", servers[current].name, name_of(grant.status),
                  quote(options.stream));
    } else if (current = (current + 1) % servers.size(); current == 0) {
      std::this_thread::sleep_for(pause_after_all_failed);
    }
  }
  std::vector<std::string> troubles;
  for (const Server& server : servers) troubles.push_back(server.name + ": " + server.trouble);
  throw Error("no ids within {} ({})", format_duration(options.deadline), join(troubles, "; "));
}

}  // namespace snowgun
