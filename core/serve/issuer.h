// Cuts runs of Snowflake ids from one core's range. Owned by that core's thread.
// Invariant: (tick, position in the tick) only moves forward, unless the permit says to reset.
#pragma once

#include <algorithm>
#include <cstdint>

#include "core/ids/layout.h"
#include "core/protocol/wire.h"
#include "core/serve/permit.h"
#include "core/serve/tick_gate.h"

namespace snowgun {

constexpr Grant busy_for(Nanos wait) noexcept {
  const std::int64_t micros = std::chrono::ceil<std::chrono::microseconds>(wait).count();
  return Grant::refusal(Status::busy, std::max<std::int64_t>(micros, 1));
}

class Issuer {
 public:
  Issuer(const Layout& layout, TickGate& gate, Nanos max_offset, std::uint64_t seed) noexcept;

  void set_permit(const Permit& permit) noexcept;

  // Grants 1 to `count` ids, all above `after` unless that is 0. A refusal changes no state,
  // except that a halt ends the tick in use. It leaves some of the supply for smaller requests.
  Grant take(std::uint32_t count, Id after, UnixTime now) noexcept;

  // Whether the tick in use is still current and can supply `count` to each of `requests`: then
  // cut() may be called without take(). One unsigned comparison rules out times before and after.
  [[nodiscard]] bool can_cut(std::uint64_t count, UnixTime now,
                             std::size_t requests = 1) const noexcept {
    const TickIds& ids = open_.ids();
    return count * requests + std::min(count - 1, reserve_) <= ids.left &&
           static_cast<std::uint64_t>((now - ids.start).count()) < open_ns_;
  }
  Grant cut(std::uint32_t count) noexcept { return open_.cut(count); }

 private:
  static constexpr std::uint64_t reserve_divisor = 32;  // so a lone large client still gets 96.9%

  // The next id that the issuer would give, and how many follow it in its tick.
  struct Cursor {
    Tick tick;
    Id id;
    std::uint64_t left;
  };

  // What a request must leave. It grows with the request, so a flood of any size leaves something
  // for smaller ones. It reaches the whole reserve at a request for all of a tick.
  [[nodiscard]] std::uint64_t kept_from(std::uint64_t count) const noexcept {
    return std::min({count - 1, reserve_ / 2 + count / (2 * reserve_divisor), reserve_});
  }
  [[nodiscard]] std::uint64_t ids_in_a_tick() const noexcept {
    return std::uint64_t{permit_.range.count} << layout_.sequence_bits;
  }
  [[nodiscard]] Cursor fresh_cursor(Tick tick) const noexcept;
  Grant grant_from(Cursor cursor, std::uint32_t count, Tick now_tick) noexcept;
  void set_window() noexcept;

  AdmittedTick open_;          // the tick in use
  std::uint64_t open_ns_ = 0;  // how long after its start it may be used
  std::uint64_t reserve_ = 0;  // the most that is kept from a request

  TickGate* gate_;
  std::uint32_t step_;
  Tick tick_ = -1;
  Tick first_tick_ = 0;  // the first above the floor
  Tick last_tick_;
  Tick window_ticks_;  // how many of the latest ticks may still be used
  Layout layout_;
  Permit permit_;
  Nanos max_offset_;
  std::uint64_t seed_;
};

}  // namespace snowgun
