// The servers that all of a client's streams share, and the datagrams that await their replies.
// Invariant: a reply is passed on once, and only if it is whole and from the server that was asked.
#pragma once

#include <span>

#include "core/protocol/trailer.h"
#include "tools/client/cpp/checks/inquiry.h"
#include "tools/client/cpp/link/keys.h"
#include "tools/client/cpp/link/server.h"

namespace snowgun {

// How much a supply has asked for, since it began.
struct AskedFor {
  std::uint64_t datagrams = 0;
  std::uint64_t ids = 0;
};

// A datagram that awaits its reply: questions, and then takes.
struct Flight {
  [[nodiscard]] std::size_t messages() const noexcept {
    return questions.size() + (ids + each - 1) / each;
  }

  Server* server = nullptr;  // null once it is no longer awaited
  std::uint32_t stream = 0;
  Questions questions;
  TimePoint sent_at;
  std::uint64_t tenant = 0;  // of the supply that sent it
  // A probe, which only checks on a server or on the ids held, has none of these.
  std::uint64_t ids = 0;
  std::uint32_t each = 1;  // the most that one take asks for
  std::uint64_t argument = 0;
  bool aside = false;  // it is for a call that stands aside
  AskedFor so_far;     // with this one
  // The link fills in the rest.
  std::uint64_t number = 0;
  std::optional<Key> key;
};

class Link {
 public:
  Link(const Settings& given, std::uint64_t seed);

  // A server that keeps its name keeps its health. Returns those that have left.
  std::vector<std::unique_ptr<Server>> set_servers(std::vector<std::string> names);
  [[nodiscard]] std::span<const std::unique_ptr<Server>> servers() const noexcept {
    return servers_;
  }

  Session::Datagram send(Flight flight, std::size_t flow) noexcept;
  [[nodiscard]] std::uint64_t last_flight() const noexcept { return last_flight_; }
  // The flight that these bytes answer, if any. Its answers last until the next call.
  std::optional<std::pair<Flight, std::span<const Grant>>> receive(Server& from, ConstBytes bytes,
                                                                   TimePoint now) noexcept;
  void await_none() noexcept;
  // For the child of a fork, whose tags must not be its parent's.
  void reseed(std::uint64_t seed) noexcept;

  // `error` is an errno, or 0 if a reply is just late.
  void on_silence(Server& server, int error, TimePoint now) noexcept;
  void on_refusal(Server& server, Status status, TimePoint now) noexcept;
  void on_ids(Server& server, TimePoint now) noexcept;
  // It allocates only if there is a hook.
  template <class Text>
  void report(EventKind kind, const Server& server, Text&& text) const noexcept {
    try {
      if (hook) hook({kind, server.name, text()});
    } catch (...) {
      return;  // the application's log must not stop its ids
    }
  }

  // Of the server in use.
  [[nodiscard]] Nanos round_trip() const noexcept {
    return in_use_ != nullptr ? in_use_->round_trip : 0ns;
  }
  // When it should be asked something, so that its health is known even while it is not needed.
  [[nodiscard]] TimePoint next_health_check(const Server& server) const noexcept;
  // All that the client can tell of why it gave that answer, or none.
  [[nodiscard]] std::string explain(const Server& server, std::optional<Status> answer) const;
  // Its part of them: the failovers and the servers.
  [[nodiscard]] ClientStatistics statistics() const;

  Settings settings;
  Keys keys;
  Random random;
  EventHook hook;

 private:
  [[nodiscard]] Flight& place_for(std::uint64_t number) noexcept {
    return flights_[number & (flights_.size() - 1)];
  }
  void make_room(TimePoint now);
  void note_request(Server& server, TimePoint now) noexcept;
  void fail(Server& server, std::optional<Status> refusal, TimePoint now) noexcept;
  void recover(Server& server, Nanos calm, TimePoint now) noexcept;

  std::vector<std::unique_ptr<Server>> servers_;
  Server* in_use_ = nullptr;
  std::uint64_t failovers_ = 0;
  TimePoint first_asked_at_ = never;

  // A flight's tags follow from its number. A late one stays awaited until its place is needed.
  std::vector<Flight> flights_{64};
  std::uint64_t last_flight_ = 0;
  std::uint64_t first_tag_;
  std::array<std::uint8_t, max_datagram_size + trailer_size> outgoing_{};
  std::array<Grant, max_messages> answers_;
};

}  // namespace snowgun
