// Builds frames byte by byte, with a checksum routine that shares nothing with the product's.
#pragma once

#include "dataplane/frames/answer_frame.h"
#include "tests/support/fixtures.h"

namespace snowgun {

inline Buffer operator+(Buffer front, const Buffer& back) {
  front.insert(front.end(), back.begin(), back.end());
  return front;
}

inline Buffer be16(std::size_t value) {
  return {static_cast<std::uint8_t>(value >> 8), static_cast<std::uint8_t>(value)};
}

inline Buffer internet_checksum(const Buffer& bytes) {
  std::size_t sum = 0;
  for (std::size_t i = 0; i < bytes.size(); ++i) sum += i % 2 == 0 ? bytes[i] << 8 : bytes[i];
  while (sum > 0xFFFF) sum = (sum & 0xFFFF) + (sum >> 16);
  return be16(~sum);
}

struct Station {
  Buffer mac;
  Buffer ip;
  std::size_t port;
};

inline const Station client_v4{{2, 0, 0, 0, 0, 2}, {198, 18, 0, 2}, 40000};
inline const Station server_v4{{2, 0, 0, 0, 0, 1}, {198, 18, 0, 1}, 7460};
inline const Station client_v6{client_v4.mac, Buffer{0xFD} + Buffer(14) + Buffer{2}, 40000};
inline const Station server_v6{server_v4.mac, Buffer{0xFD} + Buffer(14) + Buffer{1}, 7460};

inline PortAddresses test_port(bool offloads = false) {
  return {{2, 0, 0, 0, 0, 1},
          {Endpoint::parse("198.18.0.1", 7460), Endpoint::parse("fd00::1", 7460)},
          offloads};
}

inline Buffer udp_frame(const Station& from, const Station& to, const Buffer& payload,
                        const Buffer& tags = {}, std::size_t fragment = 0x4000) {
  const std::size_t size = 8 + payload.size();
  const Buffer addresses = from.ip + to.ip;
  const Buffer head = be16(from.port) + be16(to.port) + be16(size);
  const Buffer udp =
      head + internet_checksum(addresses + be16(17) + be16(size) + head + payload) + payload;
  const Buffer link = to.mac + from.mac + tags;
  if (from.ip.size() == 16) {
    return link + Buffer{0x86, 0xDD, 0x60, 0, 0, 0} + be16(size) + Buffer{17, 64} + addresses + udp;
  }
  const Buffer ip = Buffer{0x45, 0} + be16(20 + size) + be16(0) + be16(fragment) + Buffer{64, 17};
  return link + be16(0x0800) + ip + internet_checksum(ip + addresses) + addresses + udp;
}

}  // namespace snowgun
