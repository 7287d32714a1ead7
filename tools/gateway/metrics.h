// The gateway's /metrics page.
#pragma once

#include "tools/gateway/serving/client_pool.h"
#include "tools/gateway/serving/limits.h"

namespace snowgun {

// By the protocol's name.
using Ports = std::map<std::string, const PortCounts*>;

std::string gateway_metrics(const ClientPool& pool, const Ports& ports);

}  // namespace snowgun
