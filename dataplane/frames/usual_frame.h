// A short cut for the usual frame: one plain request, in untagged IPv4 to the port's first address.
// It tests whole words at once and calls nothing. At the first surprise it gives up, having changed
// nothing, and the step-by-step parser decides. The frame fuzzer holds the two to the same answers.
#pragma once

#include "core/protocol/wire.h"
#include "dataplane/frames/reply_headers.h"

namespace snowgun {

template <class Service>
[[gnu::always_inline]] inline bool answer_usual_frame(Frame& frame, const PortAddresses& port,
                                                      Service& service) noexcept {
  constexpr std::size_t udp_length = udp_size + message_size;
  if (frame.size != ethernet_size + ipv4_size + udp_length) return false;
  std::uint8_t* ip = frame.data + ethernet_size;
  const Bytes udp(ip + ipv4_size, udp_length);

  // Masks read from the right, a byte at a time. In `front`: version, class, length, id, fragment.
  const auto front = load<std::uint64_t>(ip);
  const auto middle = load<std::uint32_t>(ip + 8);  // hop limit, protocol, checksum
  const std::uint64_t source = load<std::uint32_t>(ip + 12);
  const std::uint64_t destination = load<std::uint32_t>(ip + 16);
  const auto header = load<std::uint64_t>(udp.data());    // source port, port, length, checksum
  const auto link = load<std::uint64_t>(frame.data + 6);  // source MAC, type
  if ((link & 0xFFFF'0000'0000'0001) != 0x0008'0000'0000'0000 ||
      (front & 0xFF3F'0000'FFFF'00FF) != (0x45 | (ipv4_size + udp_length) << 24) ||
      ip[9] != IPPROTO_UDP || static_cast<std::uint16_t>(header >> 32) != udp_length << 8 ||
      static_cast<std::uint16_t>(header) == 0 ||
      !port.is_first_v4(destination, static_cast<std::uint16_t>(header >> 16)) ||
      !is_unicast_v4(static_cast<std::uint8_t>(source)) || source == destination) [[unlikely]] {
    return false;
  }
  const std::uint64_t pseudo = source + destination + pseudo_header_tail(IPPROTO_UDP, udp_length);
  if (!frame.checksums_good) {
    if (!is_valid_sum(add_with_carry(front, source + destination + middle)) ||
        (!is_valid_sum(add_bytes(add_with_carry(pseudo, header), udp.subspan(udp_size))) &&
         header >> 48 != 0)) [[unlikely]] {
      return false;
    }
  }
  if (service.filters_sources() && !service.admits(IpAddress::from_v4(ip + 12))) return false;
  if (!service.serve_quickly(&udp[udp_size])) [[unlikely]]
    return false;

  write_udp_reply(udp, header, pseudo, port);
  write_ipv4_reply(ip, static_cast<std::uint32_t>(front), source, destination, port);
  port.turn_around(frame.data);
  if (port.offloads_checksums()) frame.ip_offset = ethernet_size;
  return true;
}

}  // namespace snowgun
