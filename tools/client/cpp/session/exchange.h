// Decides what to ask of which server and when, and which replies to believe.
// Invariant: ids enter the cache only from a reply whose tag is awaited, and that ends the wait.
// The same reply must show that its server belongs with every cluster whose ids were used.
#pragma once

#include <span>

#include "core/base/random.h"
#include "core/base/times.h"
#include "core/protocol/description.h"
#include "core/protocol/trailer.h"
#include "core/protocol/wire.h"
#include "tools/client/cpp/checks/freshness.h"
#include "tools/client/cpp/checks/inquiry.h"
#include "tools/client/cpp/session/id_cache.h"
#include "tools/client/cpp/session/settings.h"

namespace snowgun {

// A server's round trip, and how long to avoid it.
struct ServerHealth {
  std::optional<Status> status;   // of its last answer; none if it has been silent since
  int error = 0;                  // the errno that explains the silence, if any does
  int failures = 0;               // in a row
  bool refuses_for_good = false;  // since the last ids, and the last refusal that was reported
  TimePoint tried_at;
  TimePoint avoid_until;
  Nanos round_trip{};
  Nanos deviation = 2ms;
  std::uint32_t max_batch = 65536;
  std::size_t flow = 0;

  // TCP's estimator (RFC 6298). Every attempt has its own tag, so no sample is ambiguous.
  void measure(Nanos sample) noexcept {
    const bool first = round_trip == 0ns;
    deviation = first ? sample / 2 : (3 * deviation + abs(sample - round_trip)) / 4;
    round_trip = std::max(first ? sample : (7 * round_trip + sample) / 8, 1ns);
  }

  // How long to wait for its answer before also asking elsewhere.
  [[nodiscard]] Nanos patience() const noexcept {
    return std::clamp<Nanos>(round_trip + 4 * deviation, 1ms, 500ms);
  }

  void fail(TimePoint now, Random& random) noexcept {
    const Nanos longest = std::min<Nanos>(1ms * (1 << std::min(failures, 10)), 1s);
    failures = std::min(failures + 1, 1000);
    avoid_until = now + random.between(longest / 2, longest);
  }
};

// A datagram that awaits its reply: questions, and then takes. One with no takes is a probe.
struct Flight {
  std::uint64_t first_tag = 0;
  std::size_t messages = 0;  // 0 once it is no longer awaited
  std::size_t server = 0;
  std::uint32_t count = 0;  // the most that a take asks for
  Questions questions;
  TimePoint sent_at;
  std::optional<Key> key;  // which may have been replaced by the time of the reply
};

struct ServerState : ServerHealth {
  Inquiry inquiry;
  std::array<Flight, 4> probes{};  // the newest first
  bool has_more_to_say = false;    // its pool or its links are still to be asked for
  TimePoint probed_at;
};

class Exchange {
 public:
  Exchange(const SessionSettings& settings, std::span<ServerState> servers, Run& current,
           std::uint64_t seed) noexcept;

  // Makes the current run hold an id, or with `whole`, `count` of them. Otherwise notes the need.
  bool provide(std::uint32_t count, bool whole) noexcept;
  // False, and notes the need, while it should hold more before a caller starts to take `count`.
  bool gather(std::uint32_t count);

  // Notes that ids of the current run have left to be held elsewhere. Returns when what is left of
  // them must be put back: in time for the next check to go out before any caller needs it.
  TimePoint lend() noexcept { return std::min(cache.lend(), next_check()); }

  void give_up() noexcept;
  void drop_ids() noexcept;
  // `servers` are already in their new places.
  void renumber(std::span<ServerState> servers, const Renumbering& renumbering) noexcept;

  std::optional<Session::Datagram> next_datagram(TimePoint now) noexcept;
  void on_datagram(std::size_t server, ConstBytes bytes, TimePoint now) noexcept;
  void on_unreachable(std::size_t server, int error, TimePoint now) noexcept;
  [[nodiscard]] TimePoint next_deadline() const noexcept;

  Freshness freshness;
  IdCache cache;
  std::optional<Description> description;  // from the first server whose ids were used
  bool asks_ahead;
  Cause refusal = Cause::none;
  const char* misuse = nullptr;  // why the options or the call do not suit the stream
  std::uint64_t waits = 0;
  std::uint64_t refusals = 0;

 private:
  template <class Shape>
  [[nodiscard]] bool is() const noexcept {
    return described_as<Shape>(description) != nullptr;
  }
  [[nodiscard]] bool wants_ids() const noexcept {
    return need_ > 0 || (asks_ahead && cache.is_low());
  }
  [[nodiscard]] UsedClusters& used() const noexcept { return *settings_.used; }
  [[nodiscard]] ServerWatch& watch() const noexcept { return settings_.shared->watch; }

  [[nodiscard]] std::pair<std::size_t, TimePoint> next_server(TimePoint now) const noexcept;
  [[nodiscard]] TimePoint next_check() const noexcept;
  [[nodiscard]] TimePoint next_probe(std::size_t server) const noexcept;
  std::optional<Session::Datagram> ask_for_ids(TimePoint now) noexcept;
  std::optional<std::size_t> server_to_probe(TimePoint now) noexcept;
  Flight write_questions(std::size_t server, const Questions& questions, TimePoint now) noexcept;
  [[nodiscard]] std::uint64_t count_to_ask(const ServerHealth& server) const noexcept;
  void write_takes(Flight& flight, TimePoint now) noexcept;
  Session::Datagram seal(Flight& flight) noexcept;

  void await_none() noexcept {
    for (Flight& flight : flights_) flight.messages = 0;
  }
  Flight* find_awaited(std::size_t server, std::uint64_t first_tag) noexcept;
  void on_reply(const Flight& flight, std::span<const Grant> grants, TimePoint now) noexcept;
  Verdict judge(const Flight& flight) noexcept;
  void take_back(std::size_t server) noexcept;
  void hold(const Flight& flight, const Identity& identity, Origin origin,
            std::span<const Grant> takes) noexcept;
  void learn(const Description& described) noexcept;
  void forget_limits() noexcept;
  void on_refusal(const Flight& flight, const Grant& grant, TimePoint now) noexcept;
  void refuse(Cause cause) noexcept;

  const SessionSettings& settings_;
  std::uint32_t stream_;
  std::span<ServerState> servers_;
  Random random_;
  std::uint64_t next_tag_;
  std::uint32_t need_ = 0;  // of a caller that went away empty
  bool need_whole_ = false;
  bool came_back_empty_ = false;
  std::uint64_t highest_ = 0;
  TimePoint limited_until_ = TimePoint::max();  // by what refusals have taught it

  // Earlier attempts stay awaited, in case they were only slow.
  std::array<Flight, 16> flights_{};
  std::size_t latest_ = 0;
  int unanswered_ = 0;                 // attempts in a row that have run late
  std::optional<TimePoint> retry_at_;  // while the latest has neither been answered nor run late
  std::array<std::uint8_t, max_datagram_size + trailer_size> outgoing_{};
  std::array<Grant, max_messages> grants_;  // of the reply in hand
};

}  // namespace snowgun
