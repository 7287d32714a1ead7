// Parses a frame step by step, hands its UDP payload to a service, and readdresses it as the reply.
// No byte is read before its presence has been tested, and a frame is served only after every test.
#pragma once

#include <algorithm>

#include "dataplane/frames/frame.h"
#include "dataplane/frames/neighbour.h"
#include "dataplane/frames/usual_frame.h"

namespace snowgun {
namespace frame_detail {

// `udp` is the whole datagram, and `address_sum` the sum of both IP addresses, which is the same
// for the request and its reply.
template <class Service>
DropReason answer_udp(Frame& frame, Bytes udp, std::uint64_t address_sum, bool sum_optional,
                      const PortAddresses& port, Service& service) noexcept {
  const auto header = load<std::uint64_t>(udp.data());
  if (load_be16(&udp[4]) != udp.size()) [[unlikely]]
    return DropReason::header;
  if (static_cast<std::uint16_t>(header) == 0) [[unlikely]]
    return DropReason::bad_source;

  const Bytes payload = udp.subspan(udp_size);
  const std::uint64_t pseudo =
      add_with_carry(address_sum, pseudo_header_tail(IPPROTO_UDP, udp.size()));
  const auto stated = static_cast<std::uint16_t>(header >> 48);
  if (!frame.checksums_good && (stated != 0 || !sum_optional)) {
    // On a virtual link the sender may leave just the pseudo-header's sum for a NIC that is not
    // there. Every message has its own CRC, so that is accepted too.
    if (!is_valid_sum(add_bytes(add_with_carry(pseudo, header), payload)) && stated != fold(pseudo))
        [[unlikely]] {
      return DropReason::checksum;
    }
  }

  if (const DropReason reason = service.serve(payload); reason != DropReason::none) [[unlikely]] {
    return reason;
  }

  write_udp_reply(udp, header, pseudo, port);
  port.turn_around(frame.data);
  return DropReason::none;
}

template <class Service>
DropReason answer_ipv4(Frame& frame, std::size_t at, const PortAddresses& port,
                       Service& service) noexcept {
  // The header. Options are refused, since a reply would have to act on some of them.
  if (frame.size < at + ipv4_size) [[unlikely]]
    return DropReason::truncated;
  std::uint8_t* ip = frame.data + at;
  const std::size_t size = load_be16(ip + 2);
  if (ip[0] != 0x45 || size < ipv4_size) [[unlikely]]
    return DropReason::header;
  if (frame.size < at + size) [[unlikely]]
    return DropReason::truncated;
  frame.size = at + size;  // the rest was Ethernet padding

  const std::uint64_t first_word = load<std::uint32_t>(ip);
  const std::uint64_t source = load<std::uint32_t>(ip + 12);
  const auto destination = load<std::uint32_t>(ip + 16);
  const std::uint64_t address_sum = source + destination;
  if (!frame.checksums_good && !is_valid_sum(first_word + load<std::uint32_t>(ip + 4) +
                                             load<std::uint32_t>(ip + 8) + address_sum))
      [[unlikely]] {
    return DropReason::checksum;
  }
  if ((load_be16(ip + 6) & 0x3FFF) != 0) [[unlikely]]
    return DropReason::fragment;
  if (!is_unicast_v4(ip[12]) || source == destination) [[unlikely]]
    return DropReason::bad_source;
  if (ip[9] != IPPROTO_UDP) [[unlikely]] {
    return ip[9] == IPPROTO_ICMP ? answer_icmp(frame, at, port) : DropReason::protocol;
  }

  // The datagram.
  if (size < ipv4_size + udp_size) [[unlikely]]
    return DropReason::truncated;
  const Bytes udp(ip + ipv4_size, size - ipv4_size);
  if (!port.serves_v4(destination, load<std::uint16_t>(&udp[2]))) [[unlikely]] {
    return DropReason::not_for_us;
  }
  if (service.filters_sources() && !service.admits(IpAddress::from_v4(ip + 12))) [[unlikely]]
    return DropReason::not_allowed;
  const DropReason reason = answer_udp(frame, udp, address_sum, true, port, service);
  if (reason != DropReason::none) [[unlikely]]
    return reason;

  if (port.offloads_checksums()) frame.ip_offset = at;
  write_ipv4_reply(ip, first_word, source, destination, port);
  return DropReason::none;
}

template <class Service>
DropReason answer_ipv6(Frame& frame, std::size_t at, const PortAddresses& port,
                       Service& service) noexcept {
  // The header. Extension headers are refused, like IPv4's options.
  if (frame.size < at + ipv6_size) return DropReason::truncated;
  std::uint8_t* ip = frame.data + at;
  const std::size_t size = load_be16(ip + 4);
  if (ip[0] >> 4 != 6) return DropReason::header;
  if (frame.size < at + ipv6_size + size) return DropReason::truncated;
  frame.size = at + ipv6_size + size;

  const auto source = load<IpAddress>(ip + 8);
  const auto destination = load<IpAddress>(ip + 24);
  if (ip[6] == IPPROTO_FRAGMENT) return DropReason::fragment;
  if (ip[8] == 0xFF || source.is_v4() || source.is_loopback() || source == destination) {
    return DropReason::bad_source;
  }
  if (destination.is_v4()) return DropReason::not_for_us;
  if (ip[6] == IPPROTO_ICMPV6) return answer_icmpv6(frame, at, port);
  if (ip[6] != IPPROTO_UDP) return DropReason::protocol;

  // The datagram.
  if (size < udp_size) return DropReason::truncated;
  const Bytes udp(ip + ipv6_size, size);
  if (!port.serves(destination, load_be16(&udp[2]))) return DropReason::not_for_us;
  if (source == IpAddress{}) return DropReason::bad_source;
  if (!service.admits(source)) return DropReason::not_allowed;
  const DropReason reason =
      answer_udp(frame, udp, add_bytes(0, {ip + 8, 32}), false, port, service);
  if (reason != DropReason::none) return reason;

  ip[7] = reply_hop_limit;
  store(ip + 8, destination);
  store(ip + 24, source);
  if (port.offloads_checksums()) frame.ip_offset = at;
  return DropReason::none;
}

template <class Service>
DropReason answer_by_type(Frame& frame, const PortAddresses& port, Service& service) noexcept {
  // Tags stay where they are, so the reply carries the same ones.
  constexpr std::size_t max_tags = 2;
  std::size_t at = ethernet_size;
  std::uint16_t type = load_be16(frame.data + at - 2);
  for (std::size_t tags = 0;
       tags < max_tags && (type == ether_type_vlan || type == ether_type_service_vlan); ++tags) {
    at += vlan_tag_size;
    if (frame.size < at) return DropReason::truncated;
    type = load_be16(frame.data + at - 2);
  }
  switch (type) {
    case ether_type_ipv4: return answer_ipv4(frame, at, port, service);
    case ether_type_ipv6: return answer_ipv6(frame, at, port, service);
    case ether_type_arp: return answer_arp(frame, at, port);
    default: return DropReason::protocol;
  }
}

}  // namespace frame_detail

// With `none`, the frame now holds its reply.
template <class Service>
[[gnu::noinline]] DropReason answer_any_frame(Frame& frame, const PortAddresses& port,
                                              Service& service) noexcept {
  if (frame.size < ethernet_size) return DropReason::truncated;
  if ((frame.data[6] & 1) != 0) return DropReason::bad_source;  // a group's MAC
  return frame_detail::answer_by_type(frame, port, service);
}

// The same, and much faster for the usual frame.
template <class Service>
[[gnu::always_inline]] inline DropReason answer_frame(Frame& frame, const PortAddresses& port,
                                                      Service& service) noexcept {
  if (answer_usual_frame(frame, port, service)) [[likely]]
    return DropReason::none;
  // A copy, so that the caller's can stay in registers.
  Frame unusual = frame;
  const DropReason reason = answer_any_frame(unusual, port, service);
  frame = unusual;
  return reason;
}

}  // namespace snowgun
