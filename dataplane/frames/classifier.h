// Reads a group of frames, a layer at a time. It finds their datagrams, and works out the headers
// of their replies. It writes to no frame.
//
// It reads headers before it knows that they are there, which `min_frame_room` allows. A frame that
// is too short for a field is at fault, whatever that field seems to hold.
#pragma once

#include "dataplane/frames/frame_columns.h"
#include "dataplane/frames/group_headers.h"
#include "dataplane/frames/payload_sums.h"

namespace snowgun {

template <std::size_t width>
class Classifier {
 public:
  using Field = Vector<width>;

  Classifier(FrameColumns& all, Group<width> group) noexcept
      : all_(all), burst_(all.burst), group_(group) {}

  void read_ethernet() noexcept {
    const EthernetHeaders<width> ethernet(group_.places(all_.frames, live(), burst_.spare()));
    const Field frame_size = group_.load(all_.sizes);
    const Mask<width> is_v4 = ethernet.type == swap16(ether_type_ipv4);
    const Mask<width> is_v6 = ethernet.type == swap16(ether_type_ipv6);
    drop_if(frame_size < ethernet_size, DropReason::truncated);
    drop_if(ethernet.is_from_a_group(), DropReason::bad_source);
    drop_if(frame_size < ethernet.size, DropReason::truncated);
    drop_if(~(is_v4 | is_v6), DropReason::protocol);
    settle(live());
    all_.ipv6 = all_.ipv6 | group_.where(is_v6);
    group_.store(all_.ip_offsets, ethernet.size);
    group_.store(all_.reply_sizes, frame_size);
    group_.store(all_.reply_ethernet, ethernet.reply(all_.port.mac()));
    if (all_.ipv6) group_.store_sums(all_.packets, all_.frames, ethernet.size);
    group_.store_sums(
        burst_.data, all_.frames,
        ethernet.size + choose(is_v6, Field(ipv6_size + udp_size), ipv4_size + udp_size));
  }

  void read_ip_and_udp() noexcept {
    const Members v4 = live() - all_.ipv6;
    const Members v6 = live() & all_.ipv6;
    if (!live()) return;
    const Octet<width> last =
        group_.places(burst_.data, live(), burst_.spare()).load_octet(last_headers_offset);
    const UdpHeaders<width> udp(last);
    const Field ip_offset = group_.load(all_.ip_offsets);
    const Field room = group_.load(all_.sizes) - ip_offset;
    Packet packet;
    if (!v6) {
      packet = read_ipv4(v4, {last}, udp, room);
    } else {
      const Quad<width> front = group_.places(all_.packets, live(), burst_.spare()).load_quad(0);
      packet = read_ipv6(v6, {front, last}, udp, room);
      if (v4) packet.take(group_.mask_of(v4), read_ipv4(v4, {last}, udp, room));
    }
    drop_if(swap16(udp.length) != packet.udp_size, DropReason::header);
    drop_if(udp.source_port == 0, DropReason::bad_source);
    settle(live());
    // Zero means "none", and some NICs call that good in IPv6 too.
    if (v6) drop_if(udp.checksum == 0, DropReason::checksum, v4);
    settle(v6);

    all_.resized = all_.resized | group_.where(packet.size != room);  // by its padding
    group_.store(all_.reply_sizes, ip_offset + packet.size);
    group_.store(all_.reply_first, packet.reply.first);
    group_.store(all_.reply_second, packet.reply.second);
    group_.store(burst_.sizes, packet.udp_size - udp_size);
    group_.store(burst_.sources, packet.source);
    // Swapping addresses and ports changes no sum, so these serve the reply too.
    const Field pseudo_sum = packet.address_sum + swap16(IPPROTO_UDP) + udp.length;
    group_.store(all_.pseudo_sums, fold(pseudo_sum));
    group_.store(all_.header_sums,
                 pseudo_sum + udp.source_port + udp.destination_port + udp.length);
    group_.store(all_.stated_sums, udp.checksum);
  }

  void check_udp_checksums() noexcept {
    const Members to_check = live() - all_.trusted;
    if (!to_check) return;
    const Field stated = group_.load(all_.stated_sums);
    const Field sum = group_.load(all_.header_sums) + stated +
                      sum_payloads(group_, burst_, to_check, all_.vectors);
    // On a virtual link the sender may leave just the pseudo-header's sum, for a NIC that is not
    // there. Every message has its own CRC, so that is accepted too.
    drop_if(~((stated == 0) | (stated == group_.load(all_.pseudo_sums)) | (fold(sum) == 0xFFFF)),
            DropReason::checksum);
    settle(to_check);
  }

 private:
  // What is the same in both versions of IP.
  struct Packet {
    Quad<width> source;
    Field size;
    Field udp_size;  // as the IP header has it
    Field address_sum;
    Octet<width> reply;

    void take(const Mask<width>& mask, const Packet& other) noexcept {
      *this = {choose(mask, other.source, source),
               choose(mask, other.size, size),
               choose(mask, other.udp_size, udp_size),
               choose(mask, other.address_sum, address_sum),
               {choose(mask, other.reply.first, reply.first),
                choose(mask, other.reply.second, reply.second)}};
    }
  };

  // Options are refused, since a reply would have to act on some of them.
  Packet read_ipv4(Members v4, const Ipv4Headers<width>& ip, const UdpHeaders<width>& udp,
                   const Field& room) noexcept {
    const Field length = ip.length();
    drop_if(room < ipv4_size, DropReason::truncated);
    drop_if((ip.version_and_size() != Ipv4Header::version_4_without_options) | (length < ipv4_size),
            DropReason::header);
    drop_if(room < length, DropReason::truncated);
    if (v4 - all_.trusted) drop_if(fold(ip.sum()) != 0xFFFF, DropReason::checksum, all_.trusted);
    drop_if((ip.fragment() & Ipv4Header::more_fragments_or_offset) != 0, DropReason::fragment);
    // Not "this network", loopback, multicast, reserved or broadcast.
    const Field first_byte = ip.source() & 0xFF;
    drop_if((first_byte - 1 > 222) | (first_byte == 127) | (ip.source() == ip.destination()),
            DropReason::bad_source);
    drop_if(ip.protocol() != IPPROTO_UDP, DropReason::protocol);
    drop_if(length < ipv4_size + udp_size, DropReason::truncated);
    Mask<width> is_ours;
    for (const Endpoint& own : all_.own_ipv4) {
      is_ours = is_ours | ((ip.destination() == load<std::uint32_t>(own.address.v4())) &
                           (udp.destination_port == swap16(own.port)));
    }
    drop_if(~is_ours, DropReason::not_for_us);
    settle(v4);
    return {{0, 0, IpAddress::v4_marker, ip.source()},
            length,
            length - ipv4_size,
            ip.address_sum(),
            ip.reply(all_.offload == Offload::none)};
  }

  // Extension headers are refused, like IPv4's options.
  Packet read_ipv6(Members v6, const Ipv6Headers<width>& ip, const UdpHeaders<width>& udp,
                   const Field& room) noexcept {
    const Field length = ip.length();
    const Quad<width> source = ip.source();
    drop_if(room < ipv6_size, DropReason::truncated);
    drop_if(ip.version() != 6, DropReason::header);
    drop_if(room < length + ipv6_size, DropReason::truncated);
    drop_if(ip.protocol() == IPPROTO_FRAGMENT, DropReason::fragment);
    const auto is_mapped_v4 = [](const Quad<width>& address) {
      return (address[0] | address[1] | (address[2] ^ IpAddress::v4_marker)) == 0;
    };
    const Mask<width> is_short = (source[0] | source[1] | source[2]) == 0;
    const Mask<width> is_loopback = is_short & (source[3] == 1 << 24);
    const Mask<width> is_multicast = (source[0] & 0xFF) == 0xFF;
    drop_if(is_multicast | is_loopback | is_mapped_v4(source) | are_equal(source, ip.destination()),
            DropReason::bad_source);
    drop_if(is_mapped_v4(ip.destination()), DropReason::not_for_us);
    drop_if(ip.protocol() != IPPROTO_UDP, DropReason::protocol);
    drop_if(length < udp_size, DropReason::truncated);
    Mask<width> is_ours;
    for (const Endpoint& own : all_.own_ipv6) {
      is_ours = is_ours | (are_equal(ip.destination(), quad_of<width>(own.address)) &
                           (udp.destination_port == swap16(own.port)));
    }
    drop_if(~is_ours, DropReason::not_for_us);
    drop_if(is_short & (source[3] == 0), DropReason::bad_source);
    settle(v6);
    group_.store(all_.reply_ipv6_front, ip.reply_front());
    return {ip.source(), length + ipv6_size, length, ip.address_sum(), ip.reply()};
  }

  [[nodiscard]] Members live() const noexcept { return burst_.live & group_.all(); }

  // Only a group of 1 knows the reason. A wider one gathers faults until settle(), and may take in
  // an excused frame.
  void drop_if(const Mask<width>& fault, DropReason reason, Members excused = {}) noexcept {
    if constexpr (width > 1) {
      faults_ = faults_ | fault;
    } else if ((group_.where(fault) & live()) - excused) [[unlikely]] {
      burst_.drop(group_.all(), reason);
      all_.faulty = all_.faulty | group_.all();
    }
  }

  // The checks since the last call were about these frames. Their reason is left as `none`.
  void settle(Members judged) noexcept {
    if (const Members faulty = group_.where(std::exchange(faults_, {})) & judged) [[unlikely]] {
      burst_.drop(faulty, DropReason::none);
      all_.faulty = all_.faulty | faulty;
    }
  }

  FrameColumns& all_;
  Burst& burst_;
  const Group<width> group_;
  Mask<width> faults_;
};

}  // namespace snowgun
