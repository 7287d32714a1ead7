// The health of a client's servers, over all its streams: for its statistics and its events.
// A server is down once it refuses service, or has been silent for a while. One late reply is not
// enough. It allocates only to tell a hook.
#pragma once

#include <snowgun/report.h>
#include <snowgun/session.h>

#include "core/base/times.h"
#include "core/protocol/wire.h"
#include "tools/client/cpp/checks/belonging.h"
#include "tools/client/cpp/checks/renumbering.h"

namespace snowgun {

// In place of an errno, for a server whose name has no address.
inline constexpr int name_unresolved = -1;

// `error` is an errno, or 0 if nothing explains the silence.
std::string silence_text(int error);

class ServerWatch {
 public:
  explicit ServerWatch(std::vector<std::string> names);

  [[nodiscard]] const std::vector<std::string>& names() const noexcept { return names_; }
  Renumbering set_servers(std::vector<std::string> names);

  void on_request(std::size_t server, TimePoint now) noexcept;
  void on_reply(std::size_t server, Nanos round_trip, TimePoint now) noexcept;
  void on_silence(std::size_t server, int error, TimePoint now) noexcept;
  void on_refusal(std::size_t server, Status status, TimePoint now) noexcept;
  void on_ids(std::size_t server, TimePoint now) noexcept;
  // Null when the server is taken back.
  void on_verdict(std::size_t server, const std::string& stream, const Mismatch* why) noexcept;

  // Until when a new session should leave the server to those that have already found it down.
  [[nodiscard]] TimePoint avoid_until(std::size_t server) const noexcept;
  // When it should be asked something, so that its health is known even while it is not needed.
  [[nodiscard]] TimePoint next_health_check(std::size_t server) const noexcept;
  [[nodiscard]] bool any_down() const noexcept;
  // Its part of them: the failovers and the servers.
  [[nodiscard]] ClientStatistics statistics() const;

  EventHook hook;
  bool checks_health = false;

 private:
  struct Health {
    bool down = false;
    std::optional<Status> refusal;  // why it is down; or else it is silent
    int error = 0;
    TimePoint failed_at;
    TimePoint asked_at;
    std::optional<TimePoint> unanswered_since;
    Nanos round_trip{};
    std::uint64_t requests = 0;
    std::uint64_t replies = 0;

    [[nodiscard]] bool has_long_been_silent() const noexcept;
    [[nodiscard]] std::string trouble() const;
  };

  void fail(std::size_t server, std::optional<Status> refusal, int error, TimePoint now) noexcept;
  void recover(std::size_t server, Nanos calm, TimePoint now) noexcept;
  template <class Text>
  void tell(EventKind kind, std::size_t server, Text&& text) const noexcept;

  std::vector<std::string> names_;
  std::vector<Health> health_;
  std::optional<std::size_t> in_use_;
  std::uint64_t failovers_ = 0;
  TimePoint first_asked_at_ = TimePoint::max();
};

}  // namespace snowgun
