// Keeps DPDK off the interface by which the host itself is reached.
#pragma once

#include <filesystem>

#include "core/serve/dataplane_settings.h"

namespace snowgun {

// Throws ConfigError if `eal` names an interface, or a NIC with one, that carries a default route.
// It must run before DPDK starts, since a driver takes its device as soon as it is probed.
void refuse_default_route(const DataplaneSettings& settings,
                          const std::filesystem::path& root = "/");

}  // namespace snowgun
