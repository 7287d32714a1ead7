// Decides what to ask of which server and when, and which replies to believe.
// Invariant: ids enter the cache only from a reply whose tag is awaited, and that ends the wait.
#pragma once

#include <span>

#include "core/base/key.h"
#include "core/protocol/description.h"
#include "core/protocol/trailer.h"
#include "tools/client/cpp/id_cache.h"
#include "tools/client/cpp/server_health.h"

namespace snowgun {

// What outlasts a fork.
struct ExchangeSettings {
  ClientOptions options;
  std::uint32_t stream = 0;
  std::optional<Key> key;
};

class Exchange {
 public:
  Exchange(const ExchangeSettings& settings, std::span<ServerHealth> servers, Run& current,
           std::uint64_t seed) noexcept;

  // Makes the current run hold an id, or with `whole`, `count` of them. Otherwise notes the need.
  bool provide(std::uint32_t count, bool whole) noexcept;

  void give_up() noexcept;

  std::optional<Session::Datagram> next_datagram(TimePoint now) noexcept;
  void on_datagram(std::size_t server, ConstBytes bytes, TimePoint now) noexcept;
  void on_unreachable(std::size_t server, int error, TimePoint now) noexcept;
  [[nodiscard]] TimePoint next_deadline() const noexcept;

  IdCache cache;
  std::optional<Description> description;
  bool prefetch;
  Cause refusal = Cause::none;
  const char* misuse = nullptr;  // why the options or the call do not suit the stream

 private:
  struct Flight {
    std::uint64_t first_tag = 0;
    std::size_t messages = 0;  // 0 once it is no longer awaited
    std::size_t server = 0;
    std::uint32_t count = 0;  // the most that a message asks for
    bool describes = false;
    TimePoint sent_at;
  };

  template <class Shape>
  [[nodiscard]] bool is() const noexcept {
    return described_as<Shape>(description) != nullptr;
  }
  [[nodiscard]] bool wants_ids() const noexcept {
    return need_ > 0 || (prefetch && cache.is_low());
  }
  [[nodiscard]] std::pair<std::size_t, TimePoint> next_server(TimePoint now) const noexcept;
  ConstBytes write_requests(Flight& flight, TimePoint now) noexcept;
  bool learn(const Grant& answer) noexcept;
  bool accept(const Flight& flight, const Grant& grant) noexcept;
  void on_refusal(const Flight& flight, const Grant& grant, TimePoint now) noexcept;
  void refuse(Cause cause) noexcept;

  const ExchangeSettings& settings_;
  std::span<ServerHealth> servers_;
  Random random_;
  std::uint64_t next_tag_;
  std::uint32_t need_ = 0;  // of a caller that went away empty
  bool need_whole_ = false;
  std::uint64_t highest_ = 0;

  // Earlier attempts stay awaited, in case they were only slow.
  std::array<Flight, 16> flights_{};
  std::size_t latest_ = 0;
  std::optional<TimePoint> retry_at_;  // while the latest has neither been answered nor run late
  std::array<std::uint8_t, max_datagram_size + trailer_size> outgoing_{};
};

}  // namespace snowgun
