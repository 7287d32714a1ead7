// The headers of a request, as they lie in a frame. Every number is in the network's byte order.
#pragma once

#include <cstdint>

#include "core/protocol/address.h"

namespace snowgun {

// Between the host's byte order and the network's, in either direction.
constexpr std::uint16_t swap16(std::size_t value) noexcept {
  return __builtin_bswap16(static_cast<std::uint16_t>(value));
}

struct [[gnu::packed, gnu::may_alias]] Ipv4Header {
  static constexpr std::uint8_t version_4_without_options = 0x45;
  static constexpr std::uint16_t dont_fragment = swap16(0x4000);
  static constexpr std::uint16_t more_fragments_or_offset = swap16(0x3FFF);

  std::uint8_t version_and_size;
  std::uint8_t traffic_class;
  std::uint16_t length;  // with this header
  std::uint16_t id;
  std::uint16_t fragment;
  std::uint8_t hop_limit;
  std::uint8_t protocol;
  std::uint16_t checksum;
  std::uint32_t source;
  std::uint32_t destination;
};

struct [[gnu::packed, gnu::may_alias]] Ipv6Header {
  std::uint8_t version_and_class;
  std::uint8_t class_and_flow[3];
  std::uint16_t length;  // without this header
  std::uint8_t protocol;
  std::uint8_t hop_limit;
  std::uint8_t source[16];
  std::uint8_t destination[16];
};

struct [[gnu::packed, gnu::may_alias]] UdpHeader {
  std::uint16_t source_port;
  std::uint16_t destination_port;
  std::uint16_t length;  // with this header
  std::uint16_t checksum;
};

// The caller must know that all of it is there.
template <class Header>
Header& header_at(std::uint8_t* bytes) noexcept {
  static_assert(alignof(Header) == 1);
  return *reinterpret_cast<Header*>(bytes);
}

}  // namespace snowgun
