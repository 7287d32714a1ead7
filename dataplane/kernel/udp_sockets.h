// Binds the kernel drivers' sockets: one for each address on each core.
#pragma once

#include <unistd.h>

#include <vector>

#include "core/base/descriptor.h"
#include "core/protocol/address.h"

namespace snowgun {

using Socket = Descriptor<::close>;
using CoreSockets = std::vector<Socket>;

// The kernel spreads clients over the cores by their source ports. Throws Error if any other
// process has one of the addresses.
std::vector<CoreSockets> bind_udp_sockets(const std::vector<Endpoint>& endpoints,
                                          std::size_t cores);

// The kernel then merges a client's datagrams as soon as a NIC has them. An XDP filter on a bridge
// would take those for one.
void accept_merged_datagrams(const std::vector<CoreSockets>& sockets);

}  // namespace snowgun
