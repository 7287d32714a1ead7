// An Ethernet frame being turned into its own reply, and the port that it arrived on.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "core/base/bytes.h"
#include "core/protocol/address.h"
#include "core/protocol/drop_reason.h"
#include "dataplane/frames/checksum.h"

namespace snowgun {

using MacAddress = std::array<std::uint8_t, 6>;

inline constexpr std::size_t ethernet_size = 14;
inline constexpr std::size_t vlan_tag_size = 4;
inline constexpr std::size_t ipv4_size = 20;
inline constexpr std::size_t ipv6_size = 40;
inline constexpr std::size_t udp_size = 8;

// A frame's buffer is at least this long, so that a short request has room for a longer answer.
inline constexpr std::size_t min_frame_room = 128;

inline constexpr std::uint16_t ether_type_ipv4 = 0x0800;
inline constexpr std::uint16_t ether_type_arp = 0x0806;
inline constexpr std::uint16_t ether_type_vlan = 0x8100;
inline constexpr std::uint16_t ether_type_ipv6 = 0x86DD;
inline constexpr std::uint16_t ether_type_service_vlan = 0x88A8;
inline constexpr std::uint8_t reply_hop_limit = 64;

struct Frame {
  std::uint8_t* data;
  std::size_t size;           // of the request, and then of the reply
  bool checksums_good;        // the NIC has verified them
  std::size_t ip_offset = 0;  // set if the NIC must finish the reply's checksums
};

class PortAddresses {
 public:
  PortAddresses(const MacAddress& mac, std::vector<Endpoint> endpoints, bool offloads_checksums);

  // The address and the port are as they lie in the packet.
  [[nodiscard]] bool is_first_v4(std::uint64_t address, std::uint16_t port) const noexcept {
    return address == first_v4_address_ && port == first_v4_port_;
  }
  [[nodiscard]] bool serves_v4(std::uint32_t address, std::uint16_t port) const noexcept {
    return is_first_v4(address, port) ||
           serves(IpAddress::from_v4(std::bit_cast<std::array<std::uint8_t, 4>>(address).data()),
                  __builtin_bswap16(port));
  }
  [[nodiscard]] bool serves(const IpAddress& address, std::uint16_t port) const noexcept;
  [[nodiscard]] bool owns(const IpAddress& address) const noexcept;

  [[nodiscard]] const MacAddress& mac() const noexcept { return mac_; }
  [[nodiscard]] const std::vector<Endpoint>& endpoints() const noexcept { return endpoints_; }
  [[nodiscard]] bool offloads_checksums() const noexcept { return offloads_checksums_; }

  // There is no routing table: a reply goes to the MAC that the request came from.
  void turn_around(std::uint8_t* ethernet) const noexcept {
    store(ethernet,
          load<std::uint64_t>(ethernet + 6));  // two bytes too many, which are overwritten next
    store(ethernet + 6, mac_);
  }

 private:
  MacAddress mac_;
  bool offloads_checksums_;
  std::uint16_t first_v4_port_ = 0;
  std::uint64_t first_v4_address_ = UINT64_MAX;  // matches nothing if there is none
  std::vector<Endpoint> endpoints_;
};

// Not "this network", loopback, multicast, reserved or broadcast.
constexpr bool is_unicast_v4(std::uint8_t first_byte) noexcept {
  return static_cast<std::uint8_t>(first_byte - 1) < 223 && first_byte != 127;
}

// The checksum's share of a pseudo-header, less the addresses.
constexpr std::uint64_t pseudo_header_tail(std::uint8_t protocol, std::size_t length) noexcept {
  return (std::uint64_t{protocol} << 8) + __builtin_bswap16(static_cast<std::uint16_t>(length));
}

}  // namespace snowgun
