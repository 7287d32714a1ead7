// Serves what a kernel driver received, and gathers the replies into as few sends as it can.
// Replies stay in the receive buffers, which must therefore outlive the sends.
#pragma once

#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <span>

#include "core/base/bytes.h"
#include "core/protocol/address.h"
#include "core/serve/core_link.h"

namespace snowgun {

inline constexpr std::size_t kernel_burst = 32;
inline constexpr std::size_t control_room = 64;       // a packet's address, and a segment size
inline constexpr std::size_t payload_room = 1 << 16;  // the most that GRO joins

// One receive: a datagram, or several of one size that GRO has joined.
struct Arrival {
  int socket = -1;
  SocketAddress peer{};
  in6_pktinfo local{};  // the address that was asked, if the socket has several; IPv4 comes first
  bool has_local = false;
  Bytes payload;
  std::size_t segment_size = 0;

  // `header` holds the name and the control messages as recvmsg leaves them.
  static Arrival from(int socket, msghdr header, Bytes payload) noexcept;
};

class Outbox {
 public:
  // At most `kernel_burst` times between calls of clear().
  template <class Service>
  void answer(const Arrival& arrival, Service& service) noexcept {
    std::uint8_t* kept_end = arrival.payload.data();
    std::size_t at = 0;
    std::size_t count = 0;
    const bool admitted = !service.filters_sources() || service.admits(arrival.peer.address());
    do {
      const Bytes datagram =
          arrival.payload.subspan(at, std::min(arrival.segment_size, arrival.payload.size() - at));
      at += datagram.size();
      const DropReason reason = ++count > max_joined ? DropReason::length
                                : admitted           ? service.serve(datagram)
                                                     : DropReason::not_allowed;
      if (reason != DropReason::none) [[unlikely]] {
        service.stats().count_drop(reason);
        continue;
      }
      // GSO needs the replies side by side, so they close up over a dropped one.
      if (kept_end != datagram.data()) std::memmove(kept_end, datagram.data(), datagram.size());
      kept_end += datagram.size();
    } while (at < arrival.payload.size());
    service.stats().datagrams.add(count);
    add(arrival, {arrival.payload.data(), kept_end});
  }

  // The sends, ready for sendmmsg or io_uring.
  std::span<mmsghdr> seal() noexcept;
  [[nodiscard]] int socket_of(std::size_t index) const noexcept { return sends_[index].to.socket; }

  // Falls back to a send for each datagram if the route cannot segment, and counts what is lost.
  void on_send_failed(std::size_t index, int error, CoreStats& stats) noexcept;

  void clear() noexcept { send_count_ = piece_count_ = 0; }

 private:
  static constexpr std::size_t max_joined = 256;   // twice what any kernel joins
  static constexpr std::size_t max_segments = 64;  // in one send
  static constexpr std::size_t max_send_bytes = 65000;
  static constexpr std::size_t capacity = kernel_burst * (max_joined / max_segments + 1);

  struct Send {
    Arrival to;
    std::size_t first_piece;
    std::size_t pieces;
    std::size_t bytes;
    alignas(cmsghdr) std::array<std::uint8_t, control_room> control;
  };

  void add(const Arrival& arrival, Bytes replies) noexcept;
  msghdr header_for(Send& send, bool segmented) noexcept;

  std::array<Send, capacity> sends_{};
  std::array<iovec, capacity> pieces_{};
  std::array<mmsghdr, capacity> headers_{};
  std::size_t send_count_ = 0;
  std::size_t piece_count_ = 0;
};

}  // namespace snowgun
