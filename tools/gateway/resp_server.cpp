#include "tools/gateway/resp_server.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include "tools/gateway/resp.h"

namespace snowgun {
namespace {

// Some clients write a whole pipeline before they read. Past this, their requests are left unread.
constexpr std::size_t max_unsent = 4 << 20;
constexpr std::size_t max_queued = 1 << 20;
constexpr int accepts_at_once = 64;

void send_farewell(const File& socket, std::string_view text) {
  std::string reply;
  add_error(reply, text);
  send(socket.get(), reply.data(), reply.size(), MSG_NOSIGNAL);
}

}  // namespace

RespServer::RespServer(EventLoop& loop, ClientPool& pool, File listener,
                       const ConnectionLimits& limits)
    : loop_(loop), pool_(pool), listener_(std::move(listener)), limits_(limits) {
  loop_.watch(listener_.get(), [this] { accept_some(); });
}

void RespServer::accept_some() {
  for (int i = 0; i < accepts_at_once; ++i) {
    File socket(accept4(listener_.get(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC));
    if (!socket) return;
    if (connections_.size() >= limits_.most) {
      send_farewell(socket, "ERR max number of clients reached");
      continue;
    }
    const int on = 1;
    setsockopt(socket.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    Connection& connection = *(connections_[socket.get()] = std::make_shared<Connection>());
    connection.socket = std::move(socket);
    connection.active_at = loop_.now();
    loop_.watch(connection.socket.get(), [this, &connection] { on_ready(connection); });
  }
}

void RespServer::on_ready(Connection& connection) {
  // With nothing asked for, only a hang-up or an error is reported.
  if (connection.events == 0) connection.broken = true;
  if ((connection.events & EPOLLIN) != 0) {
    const ssize_t size = recv(connection.socket.get(), chunk_.data(), chunk_.size(), 0);
    if (size > 0) connection.in.append(chunk_.data(), size);
    connection.input_ended = size == 0;
    connection.broken = size < 0 && errno != EAGAIN;
  }
  connection.active_at = loop_.now();
  proceed(connection);
}

void RespServer::proceed(Connection& connection) {
  for (bool more = true; more && !connection.broken;) {
    more = answer_some(connection);
    send_some(connection);
    more = more && connection.out.empty();
  }
  if (connection.broken ||
      (connection.input_ended && !connection.waiting && connection.out.empty())) {
    finished_.push_back(connection.socket.get());
    return;
  }
  // Pausing costs a system call, so a connection that waits is still read, up to a point.
  const bool reading = !connection.input_ended && connection.in.size() < chunk_.size();
  const std::uint32_t events = (reading ? std::uint32_t{EPOLLIN} : 0) |
                               (connection.out.empty() ? 0 : std::uint32_t{EPOLLOUT});
  if (std::exchange(connection.events, events) != events)
    loop_.change(connection.socket.get(), events);
}

// True if it stopped for want of room for replies.
bool RespServer::answer_some(Connection& connection) {
  std::string_view rest = connection.in;
  while (!rest.empty() && !connection.waiting && connection.out.size() < max_unsent) {
    const RespParse parse = parse_resp(rest, words_);
    if (parse.error != nullptr) {
      add_error(connection.out, parse.error);
      connection.input_ended = true;
      rest = {};
    }
    if (parse.size == 0) break;
    const std::string_view request = rest.substr(0, parse.size);
    rest.remove_prefix(parse.size);
    if (!words_.empty()) answer(connection, request, rest);
  }
  connection.in.erase(0, connection.in.size() - rest.size());
  return connection.out.size() >= max_unsent;
}

// `rest` is the end of the connection's input, and stays so.
void RespServer::answer(Connection& connection, std::string_view request, std::string_view& rest) {
  std::string& out = connection.out;
  const std::string_view name = words_[0];
  const auto hang_up = [&] {
    connection.input_ended = true;
    rest = {};
  };
  // A browser can be made to send an HTTP request here, whose body would then be run.
  if (is_word(name, "quit") || is_word(name, "post") || is_word(name, "host:")) {
    out += is_word(name, "quit") ? "+OK\r\n"
                                 : "-ERR this port speaks the Redis protocol, not HTTP\r\n";
    return hang_up();
  }
  // Clients wrap pipelines in MULTI and EXEC. They are run in order, but not atomically.
  if (is_word(name, "multi")) {
    out += connection.queued ? "-ERR MULTI calls can not be nested\r\n" : "+OK\r\n";
    if (!connection.queued) connection.queued.emplace();
  } else if (!connection.queued) {
    ++requests;
    if (auto wanted = answer_command(words_, pool_, out)) {
      connection.waiting = true;
      pool_.take(wanted->request,
                 [this, wanted, owner = connection.weak_from_this()](const IdResult& result) {
                   const auto waiter = owner.lock();
                   if (!waiter) return;
                   wanted->add_reply(waiter->out, result);
                   waiter->waiting = false;
                   resumed_.push_back(owner);
                 });
    }
  } else if (const bool run = is_word(name, "exec"); run || is_word(name, "discard")) {
    const std::size_t count = std::exchange(connection.queued_count, 0);
    out += run ? fmt::format("*{}\r\n", count) : "+OK\r\n";
    if (run) rest = connection.in = *connection.queued + std::string(rest);
    connection.queued.reset();
  } else if (connection.queued->size() > max_queued) {
    add_error(out, fmt::format("ERR a transaction may have at most {} bytes", max_queued));
    hang_up();
  } else {
    connection.queued->append(request);
    ++connection.queued_count;
    out += "+QUEUED\r\n";
  }
}

void RespServer::send_some(Connection& connection) {
  if (connection.out.empty()) return;
  const ssize_t sent =
      send(connection.socket.get(), connection.out.data(), connection.out.size(), MSG_NOSIGNAL);
  if (sent > 0) connection.out.erase(0, sent);
  connection.broken = sent < 0 && errno != EAGAIN;
  if (connection.out.empty() && connection.out.capacity() > chunk_.size())
    connection.out.shrink_to_fit();
}

bool RespServer::service() {
  const auto resumed = std::exchange(resumed_, {});
  for (const auto& owner : resumed) {
    if (const auto connection = owner.lock()) proceed(*connection);
  }
  if (loop_.now() >= next_sweep_) {
    next_sweep_ = loop_.now() + 1s;
    for (const auto& [number, connection] : connections_) {
      if (connection->waiting || loop_.now() - connection->active_at < limits_.idle) continue;
      send_farewell(connection->socket,
                    "ERR closed after being idle for " + format_duration(limits_.idle));
      finished_.push_back(number);
    }
  }
  for (const int number : std::exchange(finished_, {})) {
    if (connections_.contains(number)) loop_.forget(number);
    connections_.erase(number);
  }
  return !resumed.empty();
}

}  // namespace snowgun
