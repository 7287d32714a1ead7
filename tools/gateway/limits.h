// What the gateway takes from its clients (docs/gateway.md).
#pragma once

#include <cstddef>

#include "core/base/times.h"

namespace snowgun {

inline constexpr std::size_t max_request_size = 8192;
inline constexpr std::uint32_t max_gateway_batch = 10'000;

struct ConnectionLimits {
  std::uint64_t most = 10'000;  // on each port
  Nanos idle = 5min;
  std::size_t descriptors_for_servers = 0;
};

}  // namespace snowgun
