// Builds frames byte by byte, with a checksum routine that shares nothing with the product's.
#pragma once

#include "dataplane/frames/frame_burst.h"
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

inline PortAddresses test_port() {
  return {{2, 0, 0, 0, 0, 1},
          {Endpoint::parse("198.18.0.1", 7460), Endpoint::parse("fd00::1", 7460),
           Endpoint::parse("198.18.0.1", 7461), Endpoint::parse("fd00::1", 7461)}};
}

inline Buffer udp_frame(const Station& from, const Station& to, const Buffer& payload,
                        const Buffer& tags = {}, std::size_t fragment = 0x4000) {
  const std::size_t size = 8 + payload.size();
  const Buffer addresses = from.ip + to.ip;
  const Buffer head = be16(from.port) + be16(to.port) + be16(size);
  const Buffer checksum = internet_checksum(addresses + be16(17) + be16(size) + head + payload);
  const Buffer udp = head + (checksum == be16(0) ? be16(0xFFFF) : checksum) + payload;
  const Buffer link = to.mac + from.mac + tags;
  if (from.ip.size() == 16) {
    return link + Buffer{0x86, 0xDD, 0x60, 0, 0, 0} + be16(size) + Buffer{17, 64} + addresses + udp;
  }
  const Buffer ip = Buffer{0x45, 0} + be16(20 + size) + be16(0) + be16(fragment) + Buffer{64, 17};
  return link + be16(0x0800) + ip + internet_checksum(ip + addresses) + addresses + udp;
}

inline void mend_ipv4_checksum(Buffer& frame, std::size_t ip_offset) {
  std::uint8_t* ip = &frame[ip_offset];
  ip[10] = ip[11] = 0;
  std::ranges::copy(internet_checksum({ip, ip + 20}), ip + 10);
}

// What a NIC does with a reply: it sums each header as it finds it, checksum field and all.
inline void finish_as_a_nic(Buffer& frame, std::size_t ip_offset) {
  std::uint8_t* ip = &frame[ip_offset];
  const bool v4 = ip[0] / 16 == 4;
  if (v4) std::ranges::copy(internet_checksum({ip, ip + 20}), ip + 10);
  std::uint8_t* udp = ip + (v4 ? 20 : 40);
  const Buffer checksum = internet_checksum({udp, frame.data() + frame.size()});
  std::ranges::copy(checksum == be16(0) ? be16(0xFFFF) : checksum, udp + 6);
}

struct Answer {
  DropReason dropped = DropReason::none;
  Buffer reply;  // as it would be on the wire

  bool operator==(const Answer&) const = default;
};

// Takes the frames through every stage as one burst, as a DPDK queue does.
inline std::vector<Answer> answer_frames(std::vector<Buffer> rooms, TestCore& core,
                                         const PortAddresses& port, Offload offload = Offload::none,
                                         bool trusts_sums = false) {
  FrameBurst frames(port, offload, core.link.vectors);
  std::vector<std::size_t> sizes;
  for (std::size_t i = 0; i < rooms.size(); ++i) {
    const std::size_t size = rooms[i].size();
    rooms[i].resize(std::max(size, min_frame_room), 0xEE);
    frames.set(i, rooms[i].data(), static_cast<std::uint32_t>(size));
    sizes.push_back(size);
  }
  frames.begin(rooms.size());
  if (trusts_sums) frames.trust_checksums(Members::first(rooms.size()));
  core.responder.serve(frames.classify());
  const Members replies = frames.finish();
  std::vector<Answer> answers(rooms.size());
  for (const std::size_t i : Members::first(rooms.size()) - replies)
    answers[i] = {frames.dropped(i)};
  for (const std::size_t i : replies) {
    rooms[i].resize(frames.resized().has(i) ? frames.size(i) : sizes[i]);
    if (frames.left_to_nic().has(i)) finish_as_a_nic(rooms[i], frames.ip_offset(i));
    answers[i].reply = rooms[i];
  }
  return answers;
}

}  // namespace snowgun
