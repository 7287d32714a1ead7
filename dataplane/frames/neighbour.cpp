#include "dataplane/frames/neighbour.h"

#include <algorithm>

namespace snowgun {
namespace {

constexpr std::size_t min_ethernet_frame = 60;
constexpr std::size_t arp_size = 28;
constexpr std::size_t icmp_size = 8;
constexpr std::size_t solicitation_size = 24;
constexpr std::size_t advertisement_size = 32;  // with the link-layer address option

// Ethernet, IPv4, their lengths, and the operation.
constexpr std::array<std::uint8_t, 8> arp_request_head{0, 1, 8, 0, 6, 4, 0, 1};
constexpr std::uint8_t arp_reply = 2;

constexpr std::uint8_t echo_reply = 0;
constexpr std::uint8_t echo_request = 8;
constexpr std::uint8_t echo_request_v6 = 128;
constexpr std::uint8_t echo_reply_v6 = 129;
constexpr std::uint8_t neighbour_solicitation = 135;
constexpr std::uint8_t neighbour_advertisement = 136;
constexpr std::uint8_t on_link_hop_limit = 255;

constexpr MacAddress broadcast_mac{0xFF, 0xFF, 0xFF, 0xFF, 0xFF, 0xFF};
constexpr MacAddress all_nodes_mac{0x33, 0x33, 0, 0, 0, 1};
constexpr IpAddress all_nodes{{0xFF, 2, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1}};

// Not every NIC pads a short frame, and one that does may pad it with what the buffer held.
std::size_t padded(std::uint8_t* frame, std::size_t size) noexcept {
  if (size < min_ethernet_frame) std::fill(frame + size, frame + min_ethernet_frame, 0);
  return std::max(size, min_ethernet_frame);
}

void write_ethernet(std::uint8_t* frame, const MacAddress& to, const MacAddress& from,
                    std::uint16_t type) noexcept {
  store(frame, to);
  store(frame + 6, from);
  store_be16(frame + 12, type);
}

std::uint64_t icmpv6_sum(const std::uint8_t* ip) noexcept {
  const std::size_t size = load_be16(ip + 4);
  return add_bytes(pseudo_header_tail(IPPROTO_ICMPV6, size), {ip + 8, 32 + size});
}

// Fills in the IPv6 header and the checksum around an ICMPv6 message.
void wrap_icmpv6(std::uint8_t* ip, const IpAddress& from, const IpAddress& to, std::size_t size,
                 std::uint8_t hop_limit) noexcept {
  store<std::uint32_t>(ip, 0x60);
  store_be16(ip + 4, static_cast<std::uint16_t>(size));
  ip[6] = IPPROTO_ICMPV6;
  ip[7] = hop_limit;
  store(ip + 8, from);
  store(ip + 24, to);
  store<std::uint16_t>(ip + ipv6_size + 2, 0);
  store(ip + ipv6_size + 2, checksum_from(icmpv6_sum(ip)));
}

void write_advertisement(std::uint8_t* ip, const MacAddress& mac, const IpAddress& target,
                         const IpAddress& to) noexcept {
  constexpr std::uint8_t solicited = 0x40;
  constexpr std::uint8_t overrides = 0x20;
  std::uint8_t* icmp = ip + ipv6_size;
  store<std::uint64_t>(icmp, neighbour_advertisement);
  icmp[4] = to == all_nodes ? overrides : solicited | overrides;
  store(icmp + 8, target);
  icmp[24] = 2;  // option: the target's link-layer address
  icmp[25] = 1;  // of 8 bytes
  store(icmp + 26, mac);
  wrap_icmpv6(ip, target, to, advertisement_size, on_link_hop_limit);
}

DropReason answer_solicitation(Frame& frame, std::size_t at, const PortAddresses& port) noexcept {
  std::uint8_t* ip = frame.data + at;
  // A lower hop limit shows that it crossed a router (RFC 4861, 7.1.1).
  if (frame.size < at + ipv6_size + solicitation_size || ip[7] != on_link_hop_limit) {
    return DropReason::header;
  }
  const auto target = load<IpAddress>(ip + ipv6_size + 8);
  if (target.is_v4() || !port.owns(target)) return DropReason::not_for_us;

  // A host with no address yet is testing whether ours is free. It listens on all-nodes.
  const auto source = load<IpAddress>(ip + 8);
  const bool probing = source == IpAddress{};
  port.turn_around(frame.data);
  if (probing) store(frame.data, all_nodes_mac);
  write_advertisement(ip, port.mac(), target, probing ? all_nodes : source);
  frame.size = at + ipv6_size + advertisement_size;
  return DropReason::none;
}

}  // namespace

DropReason answer_as_neighbour(Frame& frame, std::size_t at, const PortAddresses& port) noexcept {
  const std::uint16_t type = load_be16(frame.data + at - 2);
  if (type == ether_type_arp) return answer_arp(frame, at, port);
  if (type == ether_type_ipv4 && header_at<Ipv4Header>(frame.data + at).protocol == IPPROTO_ICMP)
    return answer_icmp(frame, at, port);
  if (type == ether_type_ipv6 && header_at<Ipv6Header>(frame.data + at).protocol == IPPROTO_ICMPV6)
    return answer_icmpv6(frame, at, port);
  return DropReason::protocol;
}

DropReason answer_arp(Frame& frame, std::size_t at, const PortAddresses& port) noexcept {
  if (frame.size < at + arp_size) return DropReason::truncated;
  std::uint8_t* arp = frame.data + at;
  if (!std::equal(arp_request_head.begin(), arp_request_head.end(), arp) ||
      !port.owns(IpAddress::from_v4(arp + 24))) {
    return DropReason::not_for_us;
  }
  if (is_group_mac(arp + 8)) return DropReason::bad_source;

  // The sender's MAC and address change places with the target's.
  std::swap_ranges(arp + 8, arp + 18, arp + 18);
  arp[7] = arp_reply;
  store(arp + 8, port.mac());
  port.turn_around(frame.data);
  frame.size = padded(frame.data, at + arp_size);
  return DropReason::none;
}

DropReason answer_icmp(Frame& frame, std::size_t at, const PortAddresses& port) noexcept {
  std::uint8_t* ip = frame.data + at;
  const Bytes icmp(ip + ipv4_size, frame.data + frame.size);
  if (!port.owns(IpAddress::from_v4(ip + 16))) return DropReason::not_for_us;
  if (icmp.size() < icmp_size) return DropReason::truncated;
  if (!is_valid_sum(add_bytes(0, icmp))) return DropReason::checksum;
  if (icmp[0] != echo_request || icmp[1] != 0) return DropReason::protocol;

  store<std::uint32_t>(icmp.data(), echo_reply);  // the type, with no code or checksum
  store(&icmp[2], checksum_from(add_bytes(0, icmp)));
  std::swap_ranges(ip + 12, ip + 16, ip + 16);
  ip[8] = reply_hop_limit;
  store<std::uint16_t>(ip + 10, 0);
  store(ip + 10, checksum_from(add_bytes(0, {ip, ipv4_size})));
  port.turn_around(frame.data);
  frame.size = padded(frame.data, frame.size);
  return DropReason::none;
}

DropReason answer_icmpv6(Frame& frame, std::size_t at, const PortAddresses& port) noexcept {
  std::uint8_t* ip = frame.data + at;
  const Bytes icmp(ip + ipv6_size, frame.data + frame.size);
  if (icmp.size() < icmp_size) return DropReason::truncated;
  if (!is_valid_sum(icmpv6_sum(ip))) return DropReason::checksum;
  if (icmp[0] == neighbour_solicitation && icmp[1] == 0)
    return answer_solicitation(frame, at, port);

  const auto source = load<IpAddress>(ip + 8);
  const auto destination = load<IpAddress>(ip + 24);
  if (!port.owns(destination)) return DropReason::not_for_us;
  if (source == IpAddress{}) return DropReason::bad_source;
  if (icmp[0] != echo_request_v6 || icmp[1] != 0) return DropReason::protocol;
  icmp[0] = echo_reply_v6;
  wrap_icmpv6(ip, destination, source, icmp.size(), reply_hop_limit);
  port.turn_around(frame.data);
  return DropReason::none;
}

std::size_t write_arp_request(std::uint8_t* frame, const MacAddress& mac, const IpAddress& own,
                              const IpAddress& wanted) noexcept {
  write_ethernet(frame, broadcast_mac, mac, ether_type_arp);
  std::uint8_t* arp = frame + ethernet_size;
  store(arp, arp_request_head);
  store(arp + 8, mac);
  std::copy_n(own.v4(), 4, arp + 14);
  store(arp + 18, MacAddress{});
  std::copy_n(wanted.v4(), 4, arp + 24);
  return padded(frame, ethernet_size + arp_size);
}

std::size_t write_announcement(std::uint8_t* frame, const MacAddress& mac,
                               const IpAddress& address) noexcept {
  if (address.is_v4()) return write_arp_request(frame, mac, address, address);
  write_ethernet(frame, all_nodes_mac, mac, ether_type_ipv6);
  write_advertisement(frame + ethernet_size, mac, address, all_nodes);
  return ethernet_size + ipv6_size + advertisement_size;
}

}  // namespace snowgun
