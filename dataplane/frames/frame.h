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
  std::size_t size = 0;  // of the request, and then of the reply
};

class PortAddresses {
 public:
  PortAddresses(const MacAddress& mac, std::vector<Endpoint> endpoints)
      : mac_(mac), endpoints_(std::move(endpoints)) {}

  [[nodiscard]] bool owns(const IpAddress& address) const noexcept {
    return std::ranges::find(endpoints_, address, &Endpoint::address) != endpoints_.end();
  }

  [[nodiscard]] const MacAddress& mac() const noexcept { return mac_; }
  [[nodiscard]] const std::vector<Endpoint>& endpoints() const noexcept { return endpoints_; }

  // There is no routing table: a reply goes to the MAC that the request came from.
  void turn_around(std::uint8_t* ethernet) const noexcept {
    store(ethernet,
          load<std::uint64_t>(ethernet + 6));  // two bytes too many, which are overwritten next
    store(ethernet + 6, mac_);
  }

 private:
  MacAddress mac_;
  std::vector<Endpoint> endpoints_;
};

constexpr bool is_group_mac(const std::uint8_t* mac) noexcept { return (mac[0] & 1) != 0; }

// The checksum's share of a pseudo-header, less the addresses.
constexpr std::uint64_t pseudo_header_tail(std::uint8_t protocol, std::size_t length) noexcept {
  return (std::uint64_t{protocol} << 8) + __builtin_bswap16(static_cast<std::uint16_t>(length));
}

}  // namespace snowgun
