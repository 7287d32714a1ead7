// Turns a burst of datagrams into their replies, in place. Every driver calls this and nothing
// else. Owned by one poll core; it never allocates, locks or throws.
#pragma once

#include <cstdint>

#include "core/protocol/burst_access.h"
#include "core/protocol/like_requests.h"
#include "core/protocol/wire.h"
#include "core/serve/core_link.h"

namespace snowgun {

class Responder {
 public:
  explicit Responder(CoreLink& link) noexcept : link_(link), signatures_(link.vectors) {
    take_policy();
  }

  // Fixes the time for a burst. The segment is read before the TSC, so that the TSC cannot
  // seem to lie before a segment that was published in between.
  template <class ReadNow>
  TscTicks begin_burst(ReadNow&& read_tsc) noexcept {
    if (link_.clock.sequence() != clock_sequence_) [[unlikely]]
      read_segment();
    if (link_.policy.has_offer()) [[unlikely]]
      take_policy();
    const TscTicks tsc = tsc_ = read_tsc();
    version_ = link_.version();
    draining_ = link_.draining();
    // A new slope takes effect a moment after its sample, which could set the time back by a hair.
    clock_ok_ = segment_.covers(tsc) && segment_.trusted;
    if (clock_ok_) [[likely]]
      now_ = std::max(now_, segment_.at(tsc));
    open_version_ = clock_ok_ && !draining_ ? version_ : no_version;
    return tsc;
  }

  // Overwrites each live datagram's requests with their replies, or leaves them and drops it. Each
  // request gets what it would if they were served one at a time, in order.
  void serve(Burst& burst) noexcept;

  [[nodiscard]] CoreStats& stats() const noexcept { return link_.stats; }
  [[nodiscard]] UnixTime now() const noexcept { return now_; }

 private:
  static constexpr std::uint64_t no_version = UINT64_MAX;

  // Flattened, since the compiler's budget for inlining runs out in a unit as large as ours.
  template <bool keyed>
  [[gnu::flatten, gnu::noinline]] void answer_burst(Burst& burst) noexcept;
  // In each, `client` is null unless the requests came under a named client's key.
  // These two answer each datagram whole, or drop it whole. They return how many they answered.
  std::size_t answer_lone_messages(Burst& burst, std::size_t first, std::size_t end,
                                   const NamedClient* client) noexcept;
  std::size_t answer_datagrams(Burst& burst, std::size_t first, std::size_t end,
                               std::size_t messages, const NamedClient* client) noexcept;
  // False, with no change, unless every message is an undamaged request.
  bool answer_datagram(RowInDatagram messages, const NamedClient* client) noexcept;
  template <class Row>
  void answer_row(Row row, const NamedClient* client) noexcept;
  template <class Row>
  std::size_t grant_together(Row requests, const NamedClient* client) noexcept;
  // The reply is counted `times` over.
  void answer_alone(std::uint8_t* message, std::size_t times, const NamedClient* client) noexcept;
  Grant answer(const Request& request, Lane* lane, const NamedClient* client) noexcept;
  Grant take(Lane& lane, const Request& request, const NamedClient* client) noexcept;
  Grant take_within_limit(Lane& lane, Request request, const NamedClient& client,
                          const RateLimit& limit) noexcept;
  Grant take_from_source(Lane& lane, const Request& request) noexcept;
  Grant identify(Lane& lane, std::uint64_t part) const noexcept;
  bool spend(const NamedClient& client, std::uint64_t ids) noexcept;
  Account& account_of(const NamedClient& client, const Lane* lane) const noexcept;
  [[nodiscard]] TscNow tsc_now() const noexcept { return {tsc_, segment_.life_ticks}; }
  void read_permit(Lane& lane) const noexcept;
  void read_segment() noexcept;
  void take_policy() noexcept;

  CoreLink& link_;
  UnixTime now_;
  std::uint64_t open_version_ = no_version;  // matches no lane while every take must be refused
  std::uint64_t version_ = 0;
  std::uint64_t clock_sequence_ = 0;
  ClockSegment segment_;
  bool clock_ok_ = false;
  bool draining_ = false;
  TscTicks tsc_{};
  const AccessPolicy* policy_ = nullptr;
  Accounts* accounts_ = nullptr;
  std::array<std::uint64_t, max_clients> credit_{};  // by a client's place: see RateLimit
  BurstSignatures signatures_;
  DatagramRows rows_;
};

}  // namespace snowgun
