// Turns "host:port" into a connected UDP socket.
#pragma once

#include <unistd.h>

#include <string>
#include <vector>

#include "core/base/descriptor.h"
#include "core/protocol/address.h"

namespace snowgun {

using UdpSocket = Descriptor<::close>;

// Every address of the host, in the resolver's order. It may block. Throws Error.
std::vector<Endpoint> resolve(const std::string& server);

// Non-blocking. Being connected, it hears only that server. Not open if the call failed: see errno.
UdpSocket connect_udp(const Endpoint& server) noexcept;

}  // namespace snowgun
