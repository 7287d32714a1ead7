// An Ethernet frame being turned into its own reply, and the port that it arrived on.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <utility>
#include <vector>

#include "core/base/bytes.h"
#include "core/protocol/address.h"
#include "core/protocol/drop_reason.h"
#include "dataplane/frames/checksum.h"
#include "dataplane/frames/headers.h"

namespace snowgun {

using MacAddress = std::array<std::uint8_t, 6>;

inline constexpr std::size_t ethernet_size = 14;
inline constexpr std::size_t vlan_tag_size = 4;
inline constexpr std::size_t ipv4_size = sizeof(Ipv4Header);
inline constexpr std::size_t ipv6_size = sizeof(Ipv6Header);
inline constexpr std::size_t udp_size = sizeof(UdpHeader);

// A frame's buffer is at least this long, so that a short request has room for a longer answer.
inline constexpr std::size_t min_frame_room = 128;

inline constexpr std::uint16_t ether_type_ipv4 = 0x0800;
inline constexpr std::uint16_t ether_type_arp = 0x0806;
inline constexpr std::uint16_t ether_type_vlan = 0x8100;
inline constexpr std::uint16_t ether_type_ipv6 = 0x86DD;
inline constexpr std::uint16_t ether_type_service_vlan = 0x88A8;
inline constexpr std::uint8_t reply_hop_limit = 64;

struct Frame {
  std::uint8_t* data = nullptr;
  std::size_t size = 0;          // of the request, and then of the reply
  bool checksums_good = false;   // the NIC has verified them
  bool is_answered = false;      // it is a neighbour's question, and now holds the answer
  std::size_t ip_offset = 0;     // past the Ethernet header and its tags
  std::uint64_t header_sum = 0;  // the reply's UDP checksum, so far as the headers make it
};

class PortAddresses {
 public:
  PortAddresses(const MacAddress& mac, std::vector<Endpoint> endpoints);

  // The address and the port are as they lie in the packet.
  [[nodiscard]] bool serves(std::uint32_t address, std::uint16_t port) const noexcept {
    return is_among(v4_, address | std::uint64_t{port} << 32);
  }
  [[nodiscard]] bool serves(Uint128 address, std::uint16_t port) const noexcept {
    return is_among(v6_, {address, port});
  }
  [[nodiscard]] bool owns(const IpAddress& address) const noexcept;

  [[nodiscard]] const MacAddress& mac() const noexcept { return mac_; }
  [[nodiscard]] const std::vector<Endpoint>& endpoints() const noexcept { return endpoints_; }

  // There is no routing table: a reply goes to the MAC that the request came from.
  void turn_around(std::uint8_t* ethernet) const noexcept {
    store(ethernet,
          load<std::uint64_t>(ethernet + 6));  // two bytes too many, which are overwritten next
    store(ethernet + 6, mac_);
  }

 private:
  // The first is tried before the loop is set up. An empty list's first matches no packet.
  template <class Key>
  struct Keys {
    Key first;
    std::vector<Key> all;
  };
  template <class Key>
  static bool is_among(const Keys<Key>& keys, const Key& key) noexcept {
    if (keys.first == key) [[likely]]
      return true;
    return std::ranges::find(keys.all, key) != keys.all.end();
  }

  MacAddress mac_;
  Keys<std::uint64_t> v4_{UINT64_MAX};
  Keys<std::pair<Uint128, std::uint32_t>> v6_{{0, UINT32_MAX}};
  std::vector<Endpoint> endpoints_;
};

constexpr bool is_group_mac(const std::uint8_t* mac) noexcept { return (mac[0] & 1) != 0; }

// By an address's first byte: not "this network", loopback, multicast, reserved or broadcast.
inline constexpr auto is_unicast_v4 = [] {
  std::array<bool, 256> table{};
  for (std::size_t first = 1; first < 224; ++first) table[first] = first != 127;
  return table;
}();

// Not multicast, loopback or a mapped IPv4 address.
inline bool is_unicast_v6(const IpAddress& address) noexcept {
  return address.bytes[0] != 0xFF && !address.is_v4() && !address.is_loopback();
}

// The checksum's share of a pseudo-header, less the addresses.
constexpr std::uint64_t pseudo_header_tail(std::uint8_t protocol, std::size_t length) noexcept {
  return (std::uint64_t{protocol} << 8) + __builtin_bswap16(static_cast<std::uint16_t>(length));
}

}  // namespace snowgun
