// What is known of each frame of a burst. Datagram number i is in frame number i.
#pragma once

#include "core/protocol/burst.h"
#include "dataplane/frames/frame.h"

namespace snowgun {

// The replies whose checksums the NIC finishes.
enum class Offload : std::uint8_t { none, ipv4, all };

struct FrameColumns {
  // Of the port. They never change.
  PortAddresses port;
  Offload offload;
  Vectors vectors;
  std::vector<Endpoint> own_ipv4;
  std::vector<Endpoint> own_ipv6;

  // From the driver.
  Column<std::uint8_t*> frames{};
  Column<> sizes{};
  Members trusted;  // the NIC has verified their checksums

  // From the Classifier.
  Burst burst;
  Members faulty;
  Members ipv6;
  Column<> ip_offsets{};            // past the Ethernet header and its tags
  Column<std::uint8_t*> packets{};  // the same as addresses, but only in a group with IPv6
  Column<> stated_sums{};           // the request's UDP checksum
  Column<> pseudo_sums{};           // of the pseudo-header
  Column<> header_sums{};           // of that and the UDP header, less its checksum

  // The replies. Their headers are laid out as in group_headers.h.
  Members resized;
  Column<> reply_sizes{};
  std::array<Column<>, 4> reply_ethernet{};
  std::array<Column<>, 4> reply_ipv6_front{};
  std::array<Column<>, 4> reply_first{};
  std::array<Column<>, 4> reply_second{};
};

}  // namespace snowgun
