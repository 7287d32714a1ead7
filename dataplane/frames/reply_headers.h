// Turns a request's IPv4 and UDP headers into its reply's. Where the port offloads checksums, they
// are left as the NIC wants them.
#pragma once

#include "dataplane/frames/checksum.h"
#include "dataplane/frames/frame.h"

namespace snowgun {

// `udp` is the whole datagram, already answered; `header` is the request's, and `pseudo` the sum of
// the pseudo-header, which is the same both ways.
[[gnu::always_inline]] inline void write_udp_reply(Bytes udp, std::uint64_t header,
                                                   std::uint64_t pseudo,
                                                   const PortAddresses& port) noexcept {
  const std::uint64_t reply_header =
      std::rotl(static_cast<std::uint32_t>(header), 16) | (header & 0x0000'FFFF'0000'0000);
  std::uint16_t checksum = 0;
  if (port.offloads_checksums()) {
    checksum = fold(pseudo);
  } else {
    checksum =
        checksum_from(add_bytes(add_with_carry(pseudo, reply_header), udp.subspan(udp_size)));
    if (checksum == 0) checksum = 0xFFFF;  // zero would mean "none"
  }
  store(udp.data(), reply_header | std::uint64_t{checksum} << 48);
}

// The same class and length, no id, "don't fragment", a new hop limit. The other arguments are the
// request's, as they lie in the packet.
[[gnu::always_inline]] inline void write_ipv4_reply(std::uint8_t* ip, std::uint64_t first_word,
                                                    std::uint64_t source, std::uint64_t destination,
                                                    const PortAddresses& port) noexcept {
  constexpr std::uint64_t dont_fragment = 0x0040'0000;
  constexpr std::uint64_t hops_and_protocol = reply_hop_limit | IPPROTO_UDP << 8;
  const std::uint64_t checksum =
      port.offloads_checksums()
          ? 0
          : checksum_from(first_word + dont_fragment + hops_and_protocol + source + destination);
  store(ip + 4, dont_fragment | hops_and_protocol << 32 | checksum << 48);
  store(ip + 12, destination | source << 32);
}

}  // namespace snowgun
