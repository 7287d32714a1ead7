// What the gateway takes from its clients (docs/gateway.md).
#pragma once

#include <cstddef>
#include <optional>

#include "core/base/times.h"

namespace snowgun {

inline constexpr std::size_t max_request_size = 8192;
inline constexpr std::uint32_t max_gateway_batch = 10'000;

// For one port.
struct ConnectionLimits {
  std::uint64_t most = 0;
  std::uint64_t memory = 0;  // for all its connections together
  Nanos idle{};              // zero for no limit
};

// Of one port, for the metrics.
struct PortCounts {
  std::uint64_t requests = 0;
  std::uint64_t connections = 0;
  std::uint64_t memory = 0;
  std::uint64_t over_memory = 0;  // connections closed, or requests refused
};

}  // namespace snowgun
