// The Ethernet, IPv4 and UDP headers of a client's requests, with real checksums.
#pragma once

#include <algorithm>
#include <array>

#include "dataplane/frames/frame.h"

namespace snowgun {

// Whether a frame has the shape that the generator sends, and gets back.
inline bool is_untagged_ipv4_udp(std::uint8_t* frame) noexcept {
  return load_be16(frame + ethernet_size - 2) == ether_type_ipv4 &&
         header_at<Ipv4Header>(frame + ethernet_size).protocol == IPPROTO_UDP;
}

class RequestHeaders {
 public:
  static constexpr std::size_t udp_offset = ethernet_size + ipv4_size;
  static constexpr std::size_t size = udp_offset + udp_size;

  RequestHeaders(const MacAddress& own_mac, const IpAddress& own, const MacAddress& server_mac,
                 const Endpoint& server) noexcept {
    store(bytes_.data(), server_mac);
    store(&bytes_[6], own_mac);
    store_be16(&bytes_[12], ether_type_ipv4);
    std::uint8_t* ip = &bytes_[ethernet_size];
    ip[0] = 0x45;
    ip[8] = reply_hop_limit;
    ip[9] = IPPROTO_UDP;
    std::copy_n(own.v4(), 4, ip + 12);
    std::copy_n(server.address.v4(), 4, ip + 16);
    store_be16(&bytes_[udp_offset + 2], server.port);
  }

  void set_payload_size(std::size_t payload_size) noexcept {
    if (payload_size == payload_size_) [[likely]]
      return;
    payload_size_ = payload_size;
    const std::size_t udp_length = udp_size + payload_size;
    std::uint8_t* ip = &bytes_[ethernet_size];
    store_be16(ip + 2, static_cast<std::uint16_t>(ipv4_size + udp_length));
    store<std::uint16_t>(ip + 10, 0);
    store(ip + 10, checksum_from(add_bytes(0, {ip, ipv4_size})));
    store_be16(&bytes_[udp_offset + 4], static_cast<std::uint16_t>(udp_length));
    // Both addresses and the UDP header lie side by side.
    sum_ = fold(add_bytes(pseudo_header_tail(IPPROTO_UDP, udp_length), {ip + 12, 8 + udp_size}));
  }

  // The payload must already lie `size` bytes into the frame.
  void write(std::uint8_t* frame, std::uint16_t source_port) const noexcept {
    const std::uint16_t source = __builtin_bswap16(source_port);
    store(frame, bytes_);
    store(frame + udp_offset, source);
    store(frame + udp_offset + 6,
          checksum_from(add_payload(sum_ + source, {frame + size, payload_size_}, vectors_)));
  }

 private:
  std::array<std::uint8_t, size> bytes_{};
  std::size_t payload_size_ = 0;
  std::uint64_t sum_ = 0;
  Vectors vectors_ = widest_vectors();
};

}  // namespace snowgun
