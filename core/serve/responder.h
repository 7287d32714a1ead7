// Turns a datagram of requests into its reply, in place. Every driver calls this and nothing else.
// Owned by one poll core; it never allocates, locks or throws.
#pragma once

#include <cstdint>

#include "core/protocol/wire.h"
#include "core/serve/core_link.h"

namespace snowgun {

class Responder {
 public:
  explicit Responder(CoreLink& link) noexcept : link_(link) {}

  // Fixes the time for a burst. The segment is read before the TSC, so that the TSC cannot
  // seem to lie before a segment that was published in between.
  template <class ReadNow>
  TscTicks begin_burst(ReadNow&& read_tsc) noexcept {
    if (link_.clock.sequence() != clock_sequence_) [[unlikely]]
      read_segment();
    if (link_.access.sequence() != access_sequence_) [[unlikely]]
      read_access();
    const TscTicks tsc = read_tsc();
    version_ = link_.version();
    draining_ = link_.draining();
    // A new slope takes effect a moment after its sample, which could set the time back by a hair.
    clock_ok_ = segment_.covers(tsc) && segment_.trusted;
    if (clock_ok_) [[likely]]
      now_ = std::max(now_, segment_.at(tsc));
    quick_version_ = clock_ok_ && !draining_ ? version_ : no_version;
    return tsc;
  }

  // A driver asks these before it serves a datagram.
  [[nodiscard]] bool filters_sources() const noexcept { return access_.filters_sources; }
  [[nodiscard]] bool admits(const IpAddress& source) const noexcept {
    return access_.admits(source);
  }

  // Overwrites the requests with their replies, or leaves them and says why they must be dropped.
  [[gnu::always_inline]] DropReason serve(Bytes datagram) noexcept {
    if (access_.keyed || datagram.size() % message_size != 0) [[unlikely]]
      return serve_with_trailer(datagram);
    return serve_messages(datagram);
  }

  // For a datagram of one message: what serve() would do, if that is simple. Otherwise nothing.
  [[gnu::always_inline]] bool serve_quickly(std::uint8_t* message) noexcept {
    return !access_.keyed && wire_detail::has_good_crc(message) && answer_quickly(message);
  }

  [[nodiscard]] CoreStats& stats() const noexcept { return link_.stats; }
  [[nodiscard]] UnixTime now() const noexcept { return now_; }

 private:
  static constexpr std::uint64_t no_version = UINT64_MAX;

  [[gnu::always_inline]] DropReason serve_messages(Bytes messages) noexcept {
    if (messages.size() > message_size && answer_alike(messages)) return DropReason::none;
    const DropReason reason = check_requests(messages);
    if (reason != DropReason::none) [[unlikely]]
      return reason;
    for (std::size_t at = 0; at < messages.size(); at += message_size) {
      std::uint8_t* message = messages.data() + at;
      if (!answer_quickly(message)) [[unlikely]]
        answer_fully(message);
    }
    return DropReason::none;
  }

  // The lane of a plain take, if its permit is unchanged.
  [[gnu::always_inline]] Lane* lane_for_plain_take(const std::uint8_t* message) const noexcept {
    const Request request = read_request(message);
    Lane* lane = link_.find(request.stream);
    const bool plain = load<std::uint32_t>(message) == wire_detail::start_of_take &&
                       request.argument == 0 && lane != nullptr &&
                       lane->seen_version == quick_version_ && request.count - 1 < lane->max_batch;
    return plain ? lane : nullptr;
  }

  // The usual case: a plain take that the tick or the block in use can supply.
  [[gnu::always_inline]] bool answer_quickly(std::uint8_t* message) noexcept {
    const Request request = read_request(message);
    Lane* lane = lane_for_plain_take(message);
    if (lane == nullptr || !lane->can_cut(request.count, now_)) return false;
    write_reply(message, request.tag, lane->cut(request.count, 1));
    return true;
  }

  bool answer_alike(Bytes messages) noexcept;

  void answer_fully(std::uint8_t* message) noexcept;
  Grant answer(const Request& request) noexcept;
  Grant take(Lane& lane, const Request& request) noexcept;
  Grant identify(Lane* lane, std::uint64_t part) const noexcept;
  void read_permit(Lane& lane) const noexcept;
  DropReason serve_with_trailer(Bytes datagram) noexcept;
  void read_segment() noexcept;
  void read_access() noexcept;

  CoreLink& link_;
  UnixTime now_;
  std::uint64_t quick_version_ = no_version;  // matches no lane while every take must be refused
  std::uint64_t version_ = 0;
  std::uint64_t clock_sequence_ = 0;
  ClockSegment segment_;
  bool clock_ok_ = false;
  bool draining_ = false;
  std::uint64_t access_sequence_ = 0;
  AccessRules access_{.filters_sources = true};  // nobody, until the rules have been read
};

}  // namespace snowgun
