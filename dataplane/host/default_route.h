// Keeps DPDK off the interfaces by which the host itself is reached.
#pragma once

#include <optional>
#include <set>
#include <string>

#include "core/serve/dataplane_settings.h"
#include "dataplane/host/host_files.h"

namespace snowgun {

// One of these interfaces that carries a default route, or lies under one that does.
std::optional<std::string> default_route_among(const std::set<std::string>& interfaces,
                                               const HostFiles& host);

// Throws ConfigError if `eal` names such an interface, one through which the host has an address,
// or a NIC with either. It must run before DPDK starts, since a driver takes its device as soon as
// it is probed.
void refuse_hosts_own_port(const DataplaneSettings& settings, const HostFiles& host = {});

}  // namespace snowgun
