#include "tools/gateway/serving/socket_server.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include "control/os/log.h"

namespace snowgun {
namespace {

// Some clients write a whole pipeline before they read. Past this, their requests are left unread.
constexpr std::size_t max_unsent = 4 << 20;
constexpr std::size_t fixed_memory = 1024;
constexpr int accepts_at_once = 64;

// With no limit on silence, only keepalives end the connection of a host that has vanished.
void set_tcp_options(const File& socket) {
  const int on = 1;
  const int first_probe_s = 300;
  setsockopt(socket.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  setsockopt(socket.get(), SOL_SOCKET, SO_KEEPALIVE, &on, sizeof on);
  setsockopt(socket.get(), IPPROTO_TCP, TCP_KEEPIDLE, &first_probe_s, sizeof first_probe_s);
}

void release_if_empty(std::string& buffer) {
  if (buffer.empty() && buffer.capacity() > fixed_memory) buffer.shrink_to_fit();
}

}  // namespace

Connection::Connection(SocketServer& server, File accepted, std::uint64_t number)
    : pool(server.pool_),
      counts(server.counts),
      socket(std::move(accepted)),
      id(number),
      server_(server),
      watcher_(server.loop_, socket.get(), [this] { server_.on_ready(*this); }),
      opened_at_(server.loop_.now()),
      active_at_(opened_at_) {}

void Connection::take(const IdRequest& request, std::function<void(const IdResult&)> reply) {
  waiting_ = fixed_memory + 2 * request.stream.size();
  pool.take(request, [reply = std::move(reply), self = weak_from_this()](const IdResult& result) {
    const auto connection = self.lock();
    if (!connection || connection->broken_) return;
    reply(result);
    connection->waiting_ = 0;
    connection->server_.resumed_.push_back(self);
    connection->server_.count_memory(*connection);
  });
}

std::size_t Connection::memory() const noexcept {
  return fixed_memory + in_.capacity() + out.capacity() + waiting_ + conversation_->bytes_held();
}

Nanos Connection::age() const noexcept { return server_.loop_.now() - opened_at_; }

SocketServer::SocketServer(EventLoop& loop, ClientPool& pool, File listener, Admission& admission,
                           const ConnectionLimits& limits, Protocol protocol)
    : loop_(loop),
      pool_(pool),
      listener_(std::move(listener)),
      admission_(admission),
      limits_(limits),
      protocol_(std::move(protocol)) {}

void SocketServer::accept_some() {
  for (int i = 0; i < accepts_at_once; ++i) {
    SocketAddress peer{};
    socklen_t size = sizeof peer;
    File socket(accept4(listener_.get(), &peer.any, &size, SOCK_NONBLOCK | SOCK_CLOEXEC));
    if (!socket) return;
    if (!admission_.admits(peer.any)) continue;
    if (connections_.size() >= limits_.most) {
      const std::string_view text = protocol_.too_many_connections;
      send(socket.get(), text.data(), text.size(), MSG_NOSIGNAL);
      continue;
    }
    set_tcp_options(socket);
    const int number = socket.get();
    Connection& connection = *(
        connections_[number] = std::make_shared<Connection>(*this, std::move(socket), ++accepted_));
    connection.conversation_ = protocol_.begin(connection);
    counts.connections = connections_.size();
    count_memory(connection);
  }
}

void SocketServer::on_ready(Connection& connection) {
  if (connection.broken_) return;
  if (connection.watcher_.is_reading()) {
    const ssize_t size = recv(connection.socket.get(), chunk_.data(), chunk_.size(), 0);
    if (size > 0) connection.in_.append(chunk_.data(), size);
    connection.input_ended_ = size == 0;
    connection.broken_ = size < 0 && errno != EAGAIN;
  }
  connection.active_at_ = loop_.now();
  proceed(connection);
}

void SocketServer::proceed(Connection& connection) {
  for (bool more = true; more && !connection.broken_;) {
    more = answer_some(connection);
    send_some(connection);
    more = more && connection.out.empty();
  }
  const bool at_end = connection.input_ended_ || connection.hanging_up_;
  if (connection.broken_ || (at_end && connection.waiting_ == 0 && connection.out.empty()))
    return finish(connection);
  release_if_empty(connection.in_);
  release_if_empty(connection.out);
  count_memory(connection);
  // Pausing costs a system call, so a connection that waits is still read, up to a point.
  const bool reading = !at_end && connection.in_.size() < chunk_.size();
  connection.watcher_.wait_to(reading, !connection.out.empty());
}

// True if it stopped for want of room for replies.
bool SocketServer::answer_some(Connection& connection) {
  std::string_view rest = connection.in_;
  while (!connection.broken_ && !connection.hanging_up_ && connection.waiting_ == 0 &&
         connection.out.size() < max_unsent && connection.conversation_->answer_next(rest)) {
  }
  connection.in_.erase(0, connection.in_.size() - rest.size());
  return connection.out.size() >= max_unsent;
}

void SocketServer::send_some(Connection& connection) {
  if (connection.out.empty() || connection.broken_) return;
  const ssize_t sent =
      send(connection.socket.get(), connection.out.data(), connection.out.size(), MSG_NOSIGNAL);
  if (sent > 0) connection.out.erase(0, sent);
  connection.broken_ = sent < 0 && errno != EAGAIN;
}

void SocketServer::count_memory(Connection& connection) {
  const std::size_t memory = connection.memory();
  counts.memory += memory - std::exchange(connection.counted_, memory);
  if (counts.memory > limits_.memory) keep_within_memory();
}

// As Redis does: those that hold the most go first. They are the ones that ask and do not read.
void SocketServer::keep_within_memory() {
  while (counts.memory > limits_.memory) {
    const auto held = [](const auto& entry) { return entry.second->counted_; };
    Connection& largest = *std::ranges::max_element(connections_, {}, held)->second;
    if (largest.counted_ <= modest_memory) return;
    if (loop_.now() >= next_complaint_) {
      log(LogLevel::warning,
          "closing a connection that holds {} bytes, to stay within --max-memory",
          largest.counted_);
      next_complaint_ = loop_.now() + 10s;
    }
    ++counts.over_memory;
    finish(largest);
  }
}

// Its conversation may be at work, so the connection lasts until service().
void SocketServer::finish(Connection& connection) {
  connection.broken_ = true;
  std::string().swap(connection.out);
  counts.memory -= std::exchange(connection.counted_, 0);
  finished_.push_back(connection.socket.get());
}

bool SocketServer::service() {
  const auto resumed = std::exchange(resumed_, {});
  for (const auto& owner : resumed) {
    if (const auto connection = owner.lock()) proceed(*connection);
  }
  // Without a word, since a client takes a reply that it did not ask for as a fault.
  if (limits_.idle > 0ns && loop_.now() >= next_sweep_) {
    next_sweep_ = loop_.now() + 1s;
    for (const auto& [number, connection] : connections_) {
      if (connection->waiting_ == 0 && loop_.now() - connection->active_at_ >= limits_.idle)
        finish(*connection);
    }
  }
  for (const int number : std::exchange(finished_, {})) connections_.erase(number);
  counts.connections = connections_.size();
  return !resumed.empty();
}

}  // namespace snowgun
