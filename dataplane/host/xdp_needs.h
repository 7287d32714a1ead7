// Where the xdp driver listens, and what it needs of the host there.
#pragma once

#include "dataplane/host/interfaces.h"
#include "dataplane/host/needs.h"

namespace snowgun {

inline constexpr std::string_view xdp_drop_in = "xdp.conf";
// Of each NIC. A queue takes 8 MiB.
inline constexpr std::size_t most_queues_for_a_core = 16;

// A listen address, and the interface by which its requests come.
struct Entrance {
  Endpoint endpoint;
  const Interface* interface;
};

// An address has none if it is on no Ethernet interface, or if the host has given it up.
std::vector<Entrance> entrances_of(const DataplaneSettings& settings, const Interfaces& host);
// The NICs under them, each once, by name.
std::vector<const Interface*> nics_of(const std::vector<Entrance>& entrances,
                                      const Interfaces& host);

// A driver that does not say has one.
std::size_t queues_of(const Interface& nic);

// That there is an entrance at all, and no likelier one than that which is named.
Need need_of_entrance(const DataplaneSettings& settings, const Interfaces& host);
// That each of its queues has a core, each core a queue, and each client a way to every core. The
// driver works without.
std::vector<Need> needs_of_queues(const Interface& nic, std::size_t cores);

}  // namespace snowgun
