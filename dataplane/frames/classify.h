// The first stage of a burst on a DPDK port. It reads a frame layer by layer, turns its headers
// into the reply's, and finds its datagram. No byte is read before its presence has been tested.
//
// It is all inlined into the queue's loop, so that a Frame lives in registers.
#pragma once

#include "core/base/vectors.h"
#include "core/protocol/datagram.h"
#include "dataplane/frames/frame.h"
#include "dataplane/frames/neighbour.h"

namespace snowgun {

// Who finishes the checksums of replies.
enum class Checksums : std::uint8_t { software, nic };

template <Checksums checksums>
class FrameClassifier {
 public:
  FrameClassifier(const PortAddresses& port, Vectors vectors) noexcept
      : port_(port), vectors_(vectors) {}

  // With `none`, either the frame `is_answered`, as ARP and ping are, or `datagram` is its payload.
  [[gnu::always_inline]] DropReason classify(Frame& frame, Datagram& datagram) const noexcept {
    constexpr std::size_t max_tags = 2;
    if (frame.size < ethernet_size) [[unlikely]]
      return DropReason::truncated;
    if (is_group_mac(frame.data + sizeof(MacAddress))) [[unlikely]]
      return DropReason::bad_source;
    // Tags stay where they are, so the reply carries the same ones.
    for (frame.ip_offset = ethernet_size;; frame.ip_offset += vlan_tag_size) {
      const auto type = load<std::uint16_t>(frame.data + frame.ip_offset - 2);
      if (type == swap16(ether_type_ipv4)) return ipv4(frame, datagram);
      if (type == swap16(ether_type_ipv6)) return ipv6(frame, datagram);
      if (type != swap16(ether_type_vlan) && type != swap16(ether_type_service_vlan)) [[unlikely]]
        return type == swap16(ether_type_arp) ? answer(answer_arp, frame) : DropReason::protocol;
      if (frame.ip_offset == ethernet_size + max_tags * vlan_tag_size) [[unlikely]]
        return DropReason::protocol;
      if (frame.size < frame.ip_offset + vlan_tag_size) [[unlikely]]
        return DropReason::truncated;
    }
  }

 private:
  // Options are refused, since a reply would have to act on some of them.
  [[gnu::always_inline]] DropReason ipv4(Frame& frame, Datagram& datagram) const noexcept {
    const std::size_t room = frame.size - frame.ip_offset;
    if (room < ipv4_size) [[unlikely]]
      return DropReason::truncated;
    std::uint8_t* const start = frame.data + frame.ip_offset;
    auto& ip = header_at<Ipv4Header>(start);
    const std::size_t length = swap16(ip.length);
    if (ip.version_and_size != Ipv4Header::version_4_without_options || length < ipv4_size)
        [[unlikely]]
      return DropReason::header;
    if (room < length) [[unlikely]]
      return DropReason::truncated;
    frame.size = frame.ip_offset + length;  // the rest was Ethernet padding

    // Sums are linear, so what the reply keeps of the header is added up once, for both.
    const std::uint64_t address_sum = std::uint64_t{ip.source} + ip.destination;
    const std::uint64_t kept_sum = address_sum + load<std::uint32_t>(start);
    const auto old_fields = load<std::uint64_t>(start + offsetof(Ipv4Header, id));
    if (!frame.checksums_good && !is_valid_sum(add_with_carry(kept_sum, old_fields))) [[unlikely]]
      return DropReason::checksum;
    if ((ip.fragment & Ipv4Header::more_fragments_or_offset) != 0) [[unlikely]]
      return DropReason::fragment;
    if (!is_unicast_v4[ip.source & 0xFF] || ip.source == ip.destination) [[unlikely]]
      return DropReason::bad_source;
    if (ip.protocol != IPPROTO_UDP) [[unlikely]]
      return ip.protocol == IPPROTO_ICMP ? answer(answer_icmp, frame) : DropReason::protocol;

    if (length < ipv4_size + udp_size) [[unlikely]]
      return DropReason::truncated;
    if (!port_.serves(ip.destination, header_at<UdpHeader>(start + ipv4_size).destination_port))
        [[unlikely]]
      return DropReason::not_for_us;
    datagram.source = IpAddress::from_v4(start + offsetof(Ipv4Header, source));

    // From `id` to `checksum`, a reply has: no id, "don't fragment", and a new hop limit.
    constexpr std::uint64_t new_fields = std::uint64_t{Ipv4Header::dont_fragment} << 16 |
                                         std::uint64_t{reply_hop_limit} << 32 |
                                         std::uint64_t{IPPROTO_UDP} << 40;
    const std::uint64_t checksum =
        checksums == Checksums::nic ? 0 : ~std::uint64_t{fold_short(kept_sum + new_fields)};
    store(start + offsetof(Ipv4Header, id), new_fields | checksum << 48);
    std::uint8_t* const addresses = start + offsetof(Ipv4Header, source);
    store(addresses, std::rotl(load<std::uint64_t>(addresses), 32));
    return udp<true>(frame, {start + ipv4_size, length - ipv4_size}, address_sum, datagram);
  }

  // Extension headers are refused, like IPv4's options.
  [[gnu::always_inline]] DropReason ipv6(Frame& frame, Datagram& datagram) const noexcept {
    const std::size_t room = frame.size - frame.ip_offset;
    if (room < ipv6_size) [[unlikely]]
      return DropReason::truncated;
    std::uint8_t* const start = frame.data + frame.ip_offset;
    auto& ip = header_at<Ipv6Header>(start);
    const std::size_t length = swap16(ip.length);
    if (ip.version_and_class >> 4 != 6) [[unlikely]]
      return DropReason::header;
    if (room < ipv6_size + length) [[unlikely]]
      return DropReason::truncated;
    frame.size = frame.ip_offset + ipv6_size + length;

    const auto source = load<Uint128>(ip.source);
    const auto destination = load<Uint128>(ip.destination);
    if (ip.protocol == IPPROTO_FRAGMENT) [[unlikely]]
      return DropReason::fragment;
    if (!is_unicast_v6(std::bit_cast<IpAddress>(source)) || source == destination) [[unlikely]]
      return DropReason::bad_source;
    if (std::bit_cast<IpAddress>(destination).is_v4()) [[unlikely]]
      return DropReason::not_for_us;
    if (ip.protocol != IPPROTO_UDP) [[unlikely]]
      return ip.protocol == IPPROTO_ICMPV6 ? answer(answer_icmpv6, frame) : DropReason::protocol;

    if (length < udp_size) [[unlikely]]
      return DropReason::truncated;
    if (!port_.serves(destination, header_at<UdpHeader>(start + ipv6_size).destination_port))
        [[unlikely]]
      return DropReason::not_for_us;
    if (source == 0) [[unlikely]]
      return DropReason::bad_source;
    store(datagram.source.bytes.data(), source);

    const std::uint64_t address_sum = fold(add_32_bytes(0, ip.source));
    ip.hop_limit = reply_hop_limit;
    store(ip.source, destination);
    store(ip.destination, source);
    return udp<false>(frame, {start + ipv6_size, length}, address_sum, datagram);
  }

  template <bool checksum_is_optional>
  [[gnu::always_inline]] DropReason udp(Frame& frame, Bytes bytes, std::uint64_t address_sum,
                                        Datagram& datagram) const noexcept {
    auto& header = header_at<UdpHeader>(bytes.data());
    if (swap16(header.length) != bytes.size()) [[unlikely]]
      return DropReason::header;
    if (header.source_port == 0) [[unlikely]]
      return DropReason::bad_source;
    // Zero means "none", and some NICs call that good in IPv6 too.
    if (!checksum_is_optional && header.checksum == 0) [[unlikely]]
      return DropReason::checksum;

    // Swapping addresses and ports changes no sum, so these serve the reply too.
    const auto ports = load<std::uint32_t>(bytes.data());
    const std::uint64_t pseudo_sum = address_sum + swap16(IPPROTO_UDP) + header.length;
    frame.header_sum = pseudo_sum + ports + header.length;
    const Bytes payload = bytes.subspan(udp_size);
    if (!frame.checksums_good && !is_valid_sum(add_payload(frame.header_sum + header.checksum,
                                                           payload, vectors_))) [[unlikely]] {
      // On a virtual link the sender may leave just the pseudo-header's sum, for a NIC that is not
      // there. Every message has its own CRC, so that is accepted too.
      if (header.checksum != fold_short(pseudo_sum) && header.checksum != 0)
        return DropReason::checksum;
    }

    store(bytes.data(), std::rotl(ports, 16));
    if (checksums == Checksums::nic) header.checksum = fold_short(pseudo_sum);
    port_.turn_around(frame.data);
    datagram.data = payload.data();
    datagram.size = static_cast<std::uint32_t>(payload.size());
    datagram.dropped = DropReason::none;
    return DropReason::none;
  }

  // On a copy, since a frame whose address was taken could not stay in registers.
  template <class Answer>
  [[gnu::always_inline]] DropReason answer(Answer as_a_neighbour, Frame& frame) const noexcept {
    Frame copy{frame.data, frame.size};
    const DropReason reason = as_a_neighbour(copy, frame.ip_offset, port_);
    frame.size = copy.size;
    frame.is_answered = true;
    return reason;
  }

  const PortAddresses& port_;
  const Vectors vectors_;
};

// The last stage, unless the NIC makes this checksum, once the datagram holds its replies.
[[gnu::always_inline]] inline void finish_checksum(const Datagram& datagram,
                                                   std::uint64_t header_sum,
                                                   Vectors vectors) noexcept {
  const std::uint16_t checksum = checksum_from(add_payload(header_sum, datagram.bytes(), vectors));
  header_at<UdpHeader>(datagram.data - udp_size).checksum =
      checksum == 0 ? 0xFFFF : checksum;  // 0 means none
}

}  // namespace snowgun
