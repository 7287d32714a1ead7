// The connections of one port, for a protocol of requests and replies in order. A request that
// waits for ids holds up those behind it, and nobody else's.
#pragma once

#include <unordered_map>

#include "control/os/files.h"
#include "tools/gateway/serving/admission.h"
#include "tools/gateway/serving/client_pool.h"
#include "tools/gateway/serving/limits.h"

namespace snowgun {

class SocketServer;

// One connection's protocol.
class Conversation {
 public:
  virtual ~Conversation() = default;
  // Answers one request, and removes what it has read from `input`. False if there is none yet.
  virtual bool answer_next(std::string_view& input) = 0;
  [[nodiscard]] virtual std::size_t bytes_held() const noexcept = 0;
};

class Connection : public std::enable_shared_from_this<Connection> {
 public:
  Connection(SocketServer& server, File accepted, std::uint64_t number);

  // The conversation is not called again until `reply` has been. That may be at once.
  void take(const IdRequest& request, std::function<void(const IdResult&)> reply);
  // Once `out` has been sent.
  void hang_up() noexcept { hanging_up_ = true; }
  [[nodiscard]] std::size_t memory() const noexcept;
  [[nodiscard]] Nanos age() const noexcept;

  ClientPool& pool;
  PortCounts& counts;
  File socket;
  std::uint64_t id;
  std::string out;

 private:
  friend class SocketServer;

  SocketServer& server_;
  Watcher watcher_;
  std::unique_ptr<Conversation> conversation_;
  std::string in_;
  std::size_t waiting_ = 0;  // the memory that its request takes in the pool, or 0
  bool hanging_up_ = false;
  bool input_ended_ = false;
  bool broken_ = false;
  std::size_t counted_ = 0;  // its part of counts.memory
  TimePoint opened_at_;
  TimePoint active_at_;
};

struct Protocol {
  std::function<std::unique_ptr<Conversation>(Connection&)> begin;
  std::string_view too_many_connections;
};

class SocketServer {
 public:
  // Less than this does not make a connection one to close for want of memory.
  static constexpr std::size_t modest_memory = 4096;

  SocketServer(EventLoop& loop, ClientPool& pool, File listener, Admission& admission,
               const ConnectionLimits& limits, Protocol protocol);

  // Goes on with connections whose ids have come, and closes those that are done or idle. True if
  // that may have given the pool more to do.
  bool service();

  PortCounts counts;

 private:
  friend class Connection;

  void accept_some();
  void on_ready(Connection& connection);
  void proceed(Connection& connection);
  bool answer_some(Connection& connection);
  void send_some(Connection& connection);
  void count_memory(Connection& connection);
  void keep_within_memory();
  void finish(Connection& connection);

  EventLoop& loop_;
  ClientPool& pool_;
  File listener_;
  Watcher arrivals_{loop_, listener_.get(), [this] { accept_some(); }};
  Admission& admission_;
  ConnectionLimits limits_;
  Protocol protocol_;
  std::unordered_map<int, std::shared_ptr<Connection>> connections_;
  std::uint64_t accepted_ = 0;
  std::vector<std::weak_ptr<Connection>> resumed_;
  std::vector<int> finished_;
  TimePoint next_sweep_;
  TimePoint next_complaint_;
  std::array<char, 1 << 16> chunk_{};
};

}  // namespace snowgun
