// Who may ask for ids: by source address, and by key.
#pragma once

#include <algorithm>
#include <span>

#include "core/base/bytes.h"
#include "core/protocol/address.h"
#include "core/protocol/key_ring.h"

namespace snowgun {

inline constexpr std::size_t max_networks = 64;

struct Network {
  Uint128 address = 0;  // both as they lie in an IpAddress
  Uint128 mask = 0;

  // Reads "10.0.0.0/8", "fd00::/64" or one address. Throws ConfigError.
  static Network parse(std::string_view text);
  [[nodiscard]] bool contains(const IpAddress& source) const noexcept {
    return (load<Uint128>(source.bytes.data()) & mask) == address;
  }
  bool operator==(const Network&) const = default;
};

// Who may connect to a port that serves this host and some networks.
bool is_local_or_in(std::span<const Network> networks, const IpAddress& peer) noexcept;

struct AccessRules {
  bool filters_sources = false;
  bool takes_unsigned = false;  // even though there are keys
  std::size_t network_count = 0;
  std::array<Network, max_networks> networks{};
  KeyRing keys;
};

}  // namespace snowgun
