// What `ethtool` would read or set of a kernel interface.
#pragma once

#include <string>

namespace snowgun {

// How many queues it receives on; 0 if its driver does not say.
unsigned receive_queues_of(const std::string& interface);
// The command that sets that number, whether or not its queues also send.
std::string command_to_set_queues(const std::string& interface, std::size_t queues);

// Whether its driver says that it chooses a UDP datagram's queue with no regard to the ports.
bool spreads_by_addresses_alone(const std::string& interface);

// Has it leave VLAN tags in its frames. The kernel then takes them out itself, so the host's own
// traffic is not affected. False if it goes on stripping them.
bool stop_stripping_tags(const std::string& interface);

}  // namespace snowgun
