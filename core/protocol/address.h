// IP addresses and ports: parsing, printing, and conversion to the socket API's types.
#pragma once

#include <netinet/in.h>

#include <array>
#include <bit>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "core/base/bytes.h"

namespace snowgun {

// IPv4 is held in its IPv6-mapped form, so one comparison serves both families.
struct IpAddress {
  static constexpr std::uint32_t v4_marker = 0xFFFF'0000;  // bytes 8 to 11, as they are loaded

  std::array<std::uint8_t, 16> bytes{};

  static IpAddress from_v4(const std::uint8_t* four) noexcept {
    const std::uint64_t low = v4_marker | std::uint64_t{load<std::uint32_t>(four)} << 32;
    return std::bit_cast<IpAddress>(Uint128{low} << 64);
  }
  static std::optional<IpAddress> parse(std::string_view text);

  [[nodiscard]] bool is_v4() const noexcept {
    return load<std::uint64_t>(bytes.data()) == 0 && load<std::uint32_t>(&bytes[8]) == v4_marker;
  }
  [[nodiscard]] const std::uint8_t* v4() const noexcept { return bytes.data() + 12; }
  [[nodiscard]] bool is_loopback() const noexcept {
    return is_v4() ? v4()[0] == 127 : std::bit_cast<Uint128>(bytes) == Uint128{1} << 120;
  }
  [[nodiscard]] bool is_wildcard() const noexcept;
  // Multicast, or the broadcast address of every network. No reply may come from one.
  [[nodiscard]] bool is_group() const noexcept;
  [[nodiscard]] std::string text() const;
  bool operator==(const IpAddress&) const = default;
};

union SocketAddress {
  sockaddr_in6 v6;
  sockaddr_in v4;
  sockaddr any;

  // Of one that is IPv4's or IPv6's.
  static SocketAddress copy_of(const sockaddr& address) noexcept;

  [[nodiscard]] IpAddress address() const noexcept;
  [[nodiscard]] socklen_t size() const noexcept {
    return any.sa_family == AF_INET ? sizeof v4 : sizeof v6;
  }
};

struct Endpoint {
  IpAddress address;
  std::uint16_t port = 0;

  // Reads "1.2.3.4:7460", "[::1]:7460" or "localhost:7460"; the port may be left out.
  static Endpoint parse(std::string_view text, std::uint16_t default_port);

  [[nodiscard]] SocketAddress socket_address() const noexcept;
  [[nodiscard]] std::string text() const;
  bool operator==(const Endpoint&) const = default;
};

// The two halves of "host:port", where the host may be a name.
struct HostAndPort {
  std::string host;
  std::uint16_t port = 0;

  static HostAndPort parse(std::string_view text, std::uint16_t default_port);
  [[nodiscard]] std::string text() const;
};

}  // namespace snowgun
