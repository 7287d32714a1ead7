// Serves what a kernel driver received, and gathers the replies into as few sends as it can.
// Replies stay in the receive buffers, which must therefore outlive the sends.
#pragma once

#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <span>

#include "core/base/bytes.h"
#include "core/protocol/address.h"
#include "core/protocol/burst.h"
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
  Outbox(CoreStats& stats, Tally& taken) noexcept : stats_(stats), taken_(taken) {}

  // At most `kernel_burst` times between calls of clear().
  void take(const Arrival& arrival) noexcept;

  // Serves all that was taken, and returns the sends, ready for sendmmsg or io_uring.
  template <class Service>
  std::span<mmsghdr> answer(Service& service) noexcept {
    for (std::size_t first = 0; first < datagram_count_; first += max_burst) {
      const std::span some(&datagrams_[first], std::min(max_burst, datagram_count_ - first));
      burst_.clear();
      for (const Datagram& datagram : some) burst_.add(datagram.bytes, datagram.source);
      service.serve(burst_);
      for (std::size_t i = 0; i < some.size(); ++i) some[i].dropped = burst_.dropped(i);
    }
    return gather_replies();
  }

  [[nodiscard]] int socket_of(std::size_t index) const noexcept { return sends_[index].to.socket; }

  // Falls back to a send for each datagram if the route cannot segment, and counts what is lost.
  void on_send_failed(std::size_t index, int error) noexcept;

  void clear() noexcept { arrival_count_ = datagram_count_ = send_count_ = piece_count_ = 0; }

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

  struct Datagram {
    IpAddress source;
    Bytes bytes;
    DropReason dropped;
  };

  struct Taken {
    Arrival arrival;
    std::span<Datagram> datagrams;
  };

  std::span<mmsghdr> gather_replies() noexcept;
  void add(const Arrival& arrival, Bytes replies) noexcept;
  msghdr header_for(Send& send, bool segmented) noexcept;

  CoreStats& stats_;
  Tally& taken_;  // counts the datagrams
  Burst burst_;
  std::array<Taken, kernel_burst> arrivals_{};
  std::array<Datagram, kernel_burst * max_joined> datagrams_{};
  std::size_t arrival_count_ = 0;
  std::size_t datagram_count_ = 0;
  std::array<Send, capacity> sends_{};
  std::array<iovec, capacity> pieces_{};
  std::array<mmsghdr, capacity> headers_{};
  std::size_t send_count_ = 0;
  std::size_t piece_count_ = 0;
};

}  // namespace snowgun
