// The headers of a group of frames, by the names of their fields. They are read and written 16
// bytes at a time. A number stays in the network's byte order, unless it is a length or an offset.
#pragma once

#include "dataplane/frames/frame.h"
#include "dataplane/frames/payload_sums.h"

namespace snowgun {

template <std::size_t width>
Vector<width> swap16(const Vector<width>& halves) noexcept {
  return (halves >> 8 | halves << 8).low_half();
}

template <std::size_t width>
struct EthernetHeaders {
  using Field = Vector<width>;
  static constexpr std::ptrdiff_t source_offset = sizeof(MacAddress);

  // Tags stay where they are, so a reply carries the same ones. There may be two.
  explicit EthernetHeaders(const Places<width>& frames) noexcept
      : words(frames.load_quad(source_offset)) {
    const auto is_tag = [](const Field& field) {
      return (field == swap16(ether_type_vlan)) | (field == swap16(ether_type_service_vlan));
    };
    const Mask<width> tagged = is_tag(words[1].high_half());
    const Mask<width> twice = tagged & is_tag(words[2].high_half());
    type = choose(twice, words[3], choose(tagged, words[2], words[1])).high_half();
    size = choose(twice, Field(ethernet_size + 2 * vlan_tag_size),
                  choose(tagged, Field(ethernet_size + vlan_tag_size), ethernet_size));
  }

  [[nodiscard]] Mask<width> is_from_a_group() const noexcept { return (words[0] & 1) == 1; }

  // There is no routing table: a reply goes to the MAC that the request came from.
  [[nodiscard]] Quad<width> reply(const MacAddress& own) const noexcept {
    return {words[0], words[1].low_half() | std::uint32_t{load<std::uint16_t>(&own[0])} << 16,
            load<std::uint32_t>(&own[2]), words[1] >> 16 | words[2] << 16};
  }

  Quad<width> words;  // from the source on
  Field type;
  Field size;  // with its tags
};

// The last 32 bytes before the payload end in the UDP header. Before that is all of IPv4's header,
// and four bytes of Ethernet's. IPv6's header starts 16 bytes earlier.
// A reply's UDP checksum is left as 0.
inline constexpr std::ptrdiff_t last_headers_offset = -32;

template <std::size_t width>
struct Ipv4Headers {
  using Field = Vector<width>;
  // From `id` to the checksum, a reply has: no id, "don't fragment", and a new hop limit.
  static constexpr std::uint32_t reply_flags = Ipv4Header::dont_fragment;
  static constexpr std::uint32_t reply_hops = reply_hop_limit | IPPROTO_UDP << 8;

  const Octet<width>& last;

  [[nodiscard]] Field version_and_size() const noexcept { return last.first[1] & 0xFF; }
  [[nodiscard]] Field length() const noexcept { return swap16(last.first[1].high_half()); }
  [[nodiscard]] Field fragment() const noexcept { return last.first[2].high_half(); }
  [[nodiscard]] Field protocol() const noexcept { return last.first[3] >> 8 & 0xFF; }
  [[nodiscard]] Field source() const noexcept { return last.second[0]; }
  [[nodiscard]] Field destination() const noexcept { return last.second[1]; }

  [[nodiscard]] Field address_sum() const noexcept {
    return sum_of(source()) + sum_of(destination());
  }
  [[nodiscard]] Field sum() const noexcept {
    return kept_sum() + sum_of(last.first[2]) + sum_of(last.first[3]);
  }

  [[nodiscard]] Octet<width> reply(bool with_checksum) const noexcept {
    const Field checksum = with_checksum ? ~fold(kept_sum() + (reply_flags + reply_hops)) : 0;
    return {{last.first[0], last.first[1], reply_flags << 16, checksum << 16 | reply_hops},
            {destination(), source(), last.second[2].halves_swapped(), last.second[3].low_half()}};
  }

 private:
  [[nodiscard]] Field kept_sum() const noexcept { return address_sum() + sum_of(last.first[1]); }
};

template <std::size_t width>
struct Ipv6Headers {
  using Field = Vector<width>;

  const Quad<width>& front;  // its first 16 bytes
  const Octet<width>& last;

  [[nodiscard]] Field version() const noexcept { return front[0] >> 4 & 0xF; }
  [[nodiscard]] Field length() const noexcept { return swap16(front[1].low_half()); }
  [[nodiscard]] Field protocol() const noexcept { return front[1] >> 16 & 0xFF; }
  [[nodiscard]] Quad<width> source() const noexcept {
    return {front[2], front[3], last.first[0], last.first[1]};
  }
  [[nodiscard]] Quad<width> destination() const noexcept {
    return {last.first[2], last.first[3], last.second[0], last.second[1]};
  }

  [[nodiscard]] Field address_sum() const noexcept {
    return sum_of(source()) + sum_of(destination());
  }

  [[nodiscard]] Quad<width> reply_front() const noexcept {
    return {front[0], (front[1] & 0xFF'FFFF) | reply_hop_limit << 24, last.first[2], last.first[3]};
  }
  [[nodiscard]] Octet<width> reply() const noexcept {
    const Quad<width> from = destination();
    const Quad<width> to = source();
    return {{from[2], from[3], to[0], to[1]},
            {to[2], to[3], last.second[2].halves_swapped(), last.second[3].low_half()}};
  }
};

template <std::size_t width>
struct UdpHeaders {
  using Field = Vector<width>;

  explicit UdpHeaders(const Octet<width>& last) noexcept
      : source_port(last.second[2].low_half()),
        destination_port(last.second[2].high_half()),
        length(last.second[3].low_half()),
        checksum(last.second[3].high_half()) {}

  Field source_port, destination_port, length, checksum;
};

template <std::size_t width>
Quad<width> choose(const Mask<width>& mask, const Quad<width>& yes,
                   const Quad<width>& no) noexcept {
  return {choose(mask, yes[0], no[0]), choose(mask, yes[1], no[1]), choose(mask, yes[2], no[2]),
          choose(mask, yes[3], no[3])};
}

template <std::size_t width>
Mask<width> are_equal(const Quad<width>& a, const Quad<width>& b) noexcept {
  return ((a[0] ^ b[0]) | (a[1] ^ b[1]) | (a[2] ^ b[2]) | (a[3] ^ b[3])) == 0;
}

// The same for every frame.
template <std::size_t width>
Quad<width> quad_of(const IpAddress& address) noexcept {
  const auto part = [&](std::size_t i) { return load<std::uint32_t>(&address.bytes[4 * i]); };
  return {part(0), part(1), part(2), part(3)};
}

}  // namespace snowgun
