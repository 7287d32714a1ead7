// What a port and a responder must make of a frame, worked out a byte at a time and one frame at a
// time: with libsodium's SipHash, the CRC's table, and the tests' own checksum.
#pragma once

#include <algorithm>

#include "core/protocol/trailer.h"
#include "dataplane/frames/neighbour.h"
#include "tests/support/frames.h"

namespace snowgun::plain {

inline std::size_t number_at(const Buffer& bytes, std::size_t at) {
  return std::size_t{bytes.at(at)} << 8 | bytes.at(at + 1);
}

inline Buffer slice(const Buffer& bytes, std::size_t at, std::size_t size) {
  SNOWGUN_CHECK(at + size <= bytes.size());
  return {bytes.data() + at, bytes.data() + at + size};
}

inline IpAddress address_of(const Buffer& ip) {
  return ip.size() == 4 ? IpAddress::from_v4(ip.data()) : load<IpAddress>(ip.data());
}

struct Parsed {
  DropReason dropped = DropReason::none;
  // Set for ARP and ICMP, which the caller hands to the product's own functions.
  DropReason (*as_a_neighbour)(Frame&, std::size_t, const PortAddresses&) = nullptr;
  std::size_t ip_offset = 0;
  std::size_t size = 0;  // without padding
  Station from;
  Station to;
  Buffer payload;
};

inline DropReason parse_udp(const Buffer& udp, bool trusts_sums, const PortAddresses& port,
                            Parsed& parsed) {
  if (udp.size() < 8) return DropReason::truncated;
  parsed.from.port = number_at(udp, 0);
  parsed.to.port = number_at(udp, 2);
  const Endpoint wanted{address_of(parsed.to.ip), static_cast<std::uint16_t>(parsed.to.port)};
  if (std::ranges::count(port.endpoints(), wanted) == 0) return DropReason::not_for_us;
  if (parsed.from.ip == Buffer(16)) return DropReason::bad_source;
  if (number_at(udp, 4) != udp.size()) return DropReason::header;
  if (parsed.from.port == 0) return DropReason::bad_source;
  const Buffer pseudo = parsed.from.ip + parsed.to.ip + be16(17) + be16(udp.size());
  const bool absent = number_at(udp, 6) == 0;
  if (absent && parsed.from.ip.size() == 16) return DropReason::checksum;
  const bool unfinished = internet_checksum(pseudo) == be16(~number_at(udp, 6));
  if (!trusts_sums && !absent && !unfinished && internet_checksum(pseudo + udp) != be16(0))
    return DropReason::checksum;
  parsed.payload = slice(udp, 8, udp.size() - 8);
  return DropReason::none;
}

inline DropReason parse_ipv4(const Buffer& ip, bool trusts_sums, const PortAddresses& port,
                             Parsed& parsed) {
  if (ip.size() < 20) return DropReason::truncated;
  const std::size_t length = number_at(ip, 2);
  if (ip[0] != 0x45 || length < 20) return DropReason::header;
  if (ip.size() < length) return DropReason::truncated;
  parsed.size = parsed.ip_offset + length;
  if (!trusts_sums && internet_checksum(slice(ip, 0, 20)) != be16(0)) return DropReason::checksum;
  if ((number_at(ip, 6) & 0x3FFF) != 0) return DropReason::fragment;
  parsed.from.ip = slice(ip, 12, 4);
  parsed.to.ip = slice(ip, 16, 4);
  if (ip[12] == 0 || ip[12] == 127 || ip[12] >= 224 || parsed.from.ip == parsed.to.ip)
    return DropReason::bad_source;
  if (ip[9] == 17) return parse_udp(slice(ip, 20, length - 20), trusts_sums, port, parsed);
  if (ip[9] == 1) parsed.as_a_neighbour = answer_icmp;
  return DropReason::protocol;
}

inline DropReason parse_ipv6(const Buffer& ip, bool trusts_sums, const PortAddresses& port,
                             Parsed& parsed) {
  if (ip.size() < 40) return DropReason::truncated;
  const std::size_t length = number_at(ip, 4);
  if (ip[0] / 16 != 6) return DropReason::header;
  if (ip.size() < 40 + length) return DropReason::truncated;
  parsed.size = parsed.ip_offset + 40 + length;
  if (ip[6] == 44) return DropReason::fragment;
  parsed.from.ip = slice(ip, 8, 16);
  parsed.to.ip = slice(ip, 24, 16);
  const IpAddress source = address_of(parsed.from.ip);
  if (ip[8] == 0xFF || source.is_v4() || source.is_loopback() || parsed.from.ip == parsed.to.ip)
    return DropReason::bad_source;
  if (address_of(parsed.to.ip).is_v4()) return DropReason::not_for_us;
  if (ip[6] == 17) return parse_udp(slice(ip, 40, length), trusts_sums, port, parsed);
  if (ip[6] == 58) parsed.as_a_neighbour = answer_icmpv6;
  return DropReason::protocol;
}

inline Parsed parse(const Buffer& frame, bool trusts_sums, const PortAddresses& port) {
  if (frame.size() < 14) return {DropReason::truncated};
  if (frame[6] % 2 == 1) return {DropReason::bad_source};
  Parsed parsed{.ip_offset = 14,
                .size = frame.size(),
                .from = {slice(frame, 6, 6)},
                .to = {{port.mac().begin(), port.mac().end()}}};
  std::size_t type = number_at(frame, 12);
  for (int tags = 0; tags < 2 && (type == 0x8100 || type == 0x88A8); ++tags) {
    parsed.ip_offset += 4;
    if (frame.size() < parsed.ip_offset) return {DropReason::truncated};
    type = number_at(frame, parsed.ip_offset - 2);
  }
  const Buffer ip = slice(frame, parsed.ip_offset, frame.size() - parsed.ip_offset);
  if (type == 0x0806) parsed.as_a_neighbour = answer_arp;
  parsed.dropped = type == 0x0800   ? parse_ipv4(ip, trusts_sums, port, parsed)
                   : type == 0x86DD ? parse_ipv6(ip, trusts_sums, port, parsed)
                                    : DropReason::protocol;
  return parsed;
}

inline bool has_good_crc(const std::uint8_t* message) {
  return crc32c_portable({message, 28}) == load<std::uint32_t>(message + 28);
}

// Turns the payload into its reply, or says why not. `serve_alone` answers one good message,
// which came under the key in that slot.
template <class ServeAlone>
DropReason serve(Buffer& payload, const IpAddress& source, const AccessRules& rules,
                 std::span<const KeySlot> slots_to_try, ServeAlone serve_alone) {
  if (rules.filters_sources &&
      std::ranges::none_of(std::span(rules.networks).first(rules.network_count),
                           [&](const Network& network) { return network.contains(source); }))
    return DropReason::not_allowed;
  const std::size_t size = payload.size() / 32 * 32;
  const std::size_t rest = payload.size() % 32;
  if (size == 0 || size > 1024 || (rest != 0 && rest != 16)) return DropReason::length;
  KeySlot slot = no_key;
  for (const KeySlot each : slots_to_try) {
    const std::optional<Key>& key = rules.keys[each];
    if (rest == 16 && key && is_signed(payload, *key)) slot = each;
  }
  if (slot == no_key && (rest != 0 || !(rules.keys.empty() || rules.takes_unsigned)))
    return DropReason::trailer;
  for (std::size_t at = 0; at < size; at += 32) {
    if (payload[at] != 'S' || payload[at + 1] != 'G') return DropReason::magic;
    if (!has_good_crc(&payload[at])) return DropReason::crc;
    if (payload[at + 3] >= 0x80) return DropReason::reply;
  }
  for (std::size_t at = 0; at < size; at += 32) {
    serve_alone(Bytes(&payload[at], 32), slot);
    SNOWGUN_CHECK(has_good_crc(&payload[at]));
  }
  if (slot != no_key) sign(payload, rules.keys[slot].value());
  return DropReason::none;
}

// The reply keeps the request's tags, traffic class and flow label.
inline Buffer reply_to(const Buffer& frame, const Parsed& parsed) {
  const std::size_t at = parsed.ip_offset;
  Buffer reply = udp_frame(parsed.to, parsed.from, parsed.payload, slice(frame, 12, at - 14));
  std::copy_n(&frame[at], 4, &reply[at]);
  if (parsed.from.ip.size() == 4) mend_ipv4_checksum(reply, at);
  return reply;
}

}  // namespace snowgun::plain
