// Redis connections. Each one's requests are answered in order, so one that waits for ids holds up
// those behind it, and nobody else's.
#pragma once

#include <unordered_map>

#include "tools/gateway/limits.h"
#include "tools/gateway/resp_commands.h"

namespace snowgun {

class RespServer {
 public:
  RespServer(EventLoop& loop, ClientPool& pool, File listener, const ConnectionLimits& limits);

  // Goes on with connections whose ids have come, and closes those that are done or idle. True if
  // that may have given the pool more to do.
  bool service();

  [[nodiscard]] std::size_t connections() const noexcept { return connections_.size(); }
  std::uint64_t requests = 0;

 private:
  struct Connection : std::enable_shared_from_this<Connection> {
    File socket;
    std::string in;
    std::string out;
    std::optional<std::string> queued;  // the requests since MULTI
    std::size_t queued_count = 0;
    bool waiting = false;
    bool input_ended = false;
    bool broken = false;
    std::uint32_t events = EPOLLIN;
    TimePoint active_at;
  };

  void accept_some();
  void on_ready(Connection& connection);
  void proceed(Connection& connection);
  bool answer_some(Connection& connection);
  void answer(Connection& connection, std::string_view request, std::string_view& rest);
  void send_some(Connection& connection);

  EventLoop& loop_;
  ClientPool& pool_;
  File listener_;
  ConnectionLimits limits_;
  std::unordered_map<int, std::shared_ptr<Connection>> connections_;
  std::vector<std::weak_ptr<Connection>> resumed_;
  std::vector<int> finished_;
  TimePoint next_sweep_;
  std::vector<std::string_view> words_;
  std::array<char, 1 << 16> chunk_{};
};

}  // namespace snowgun
