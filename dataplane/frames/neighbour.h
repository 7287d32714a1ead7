// Being a host on the link: ARP, IPv6 neighbour discovery and ping. Each function rewrites a
// request into its answer. `at` is where the network header starts; for IP, the caller has checked
// that header and trimmed the frame to the length that it states.
#pragma once

#include "dataplane/frames/frame.h"

namespace snowgun {

// Chooses among the three that follow.
DropReason answer_as_neighbour(Frame& frame, std::size_t at, const PortAddresses& port) noexcept;
DropReason answer_arp(Frame& frame, std::size_t at, const PortAddresses& port) noexcept;
DropReason answer_icmp(Frame& frame, std::size_t at, const PortAddresses& port) noexcept;
DropReason answer_icmpv6(Frame& frame, std::size_t at, const PortAddresses& port) noexcept;

// Writes a gratuitous ARP or an unsolicited neighbour advertisement into `min_frame_room` bytes,
// and returns its size.
std::size_t write_announcement(std::uint8_t* frame, const MacAddress& mac,
                               const IpAddress& address) noexcept;

// Likewise, a broadcast ARP request. Both addresses are IPv4.
std::size_t write_arp_request(std::uint8_t* frame, const MacAddress& mac, const IpAddress& own,
                              const IpAddress& wanted) noexcept;

}  // namespace snowgun
