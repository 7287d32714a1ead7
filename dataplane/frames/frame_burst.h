// A burst of Ethernet frames on its way to becoming their own replies. A driver gives it the
// frames, has classify()'s datagrams served, and sends those that finish() names.
#pragma once

#include "dataplane/frames/frame_columns.h"

namespace snowgun {

class FrameBurst {
 public:
  FrameBurst(PortAddresses port, Offload offload, Vectors vectors);

  // A frame's buffer must have `min_frame_room` bytes, however short the frame is.
  void set(std::size_t i, std::uint8_t* frame, std::uint32_t size) noexcept {
    all_.frames[i] = frame;
    all_.sizes[i] = size;
  }
  void begin(std::size_t count) noexcept {
    all_.burst.size = count;
    all_.burst.live = Members::first(count);
    all_.trusted = all_.resized = all_.ipv6 = all_.faulty = for_neighbours_ = {};
  }
  // Between begin() and classify(), for what the NIC has found.
  void drop(std::size_t i, DropReason reason) noexcept {
    all_.burst.drop(Members::only(i), reason);
  }
  void trust_checksums(Members frames) noexcept { all_.trusted = frames; }

  // Finds the datagrams. ARP and ping are answered here.
  Burst& classify() noexcept;
  // Once the datagrams hold their replies, writes the headers. Returns the frames to send.
  Members finish() noexcept;

  // Why a frame is not to be sent.
  [[nodiscard]] DropReason dropped(std::size_t i) const noexcept { return all_.burst.reasons[i]; }
  // The rest are about frames that are. A reply has the size of its request, unless resized().
  [[nodiscard]] std::uint32_t size(std::size_t i) const noexcept { return all_.reply_sizes[i]; }
  [[nodiscard]] Members resized() const noexcept { return all_.resized; }
  [[nodiscard]] Members left_to_nic() const noexcept {
    return all_.offload == Offload::none  ? Members{}
           : all_.offload == Offload::all ? all_.burst.live
                                          : all_.burst.live - all_.ipv6;
  }
  [[nodiscard]] bool is_ipv4(std::size_t i) const noexcept { return !all_.ipv6.has(i); }
  [[nodiscard]] std::size_t ip_offset(std::size_t i) const noexcept { return all_.ip_offsets[i]; }

 private:
  template <std::size_t width>
  void make_udp_checksums(Group<width> group) noexcept;
  template <std::size_t width>
  void write_headers(Group<width> group) noexcept;
  void look_again(std::size_t i) noexcept;

  FrameColumns all_;
  Members for_neighbours_;
};

}  // namespace snowgun
