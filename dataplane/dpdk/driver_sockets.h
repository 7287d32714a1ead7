// The kernel sockets behind a port, so that an idle core can wait for a frame. The AF_PACKET and
// AF_XDP drivers offer no interrupt, and do not give their descriptors out.
#pragma once

#include <string_view>
#include <vector>

namespace snowgun {

// Those of every queue, once the port has started. They stay the driver's: poll them, and nothing
// more. None for another driver, or without /proc.
std::vector<int> find_driver_sockets(std::string_view driver);

}  // namespace snowgun
