// Why a frame or a datagram went unanswered. The names appear in /status and in metrics.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace snowgun {

enum class DropReason : std::uint8_t {
  none,
  length,       // not 1 to 32 whole messages
  magic,        // a message does not start with "SG"
  crc,          // a message is damaged
  reply,        // a message is itself a reply
  truncated,    // a frame is shorter than its headers say
  header,       // a header contradicts itself
  checksum,     // a wrong IP, UDP or ICMP checksum
  fragment,     // part of a fragmented packet
  bad_source,   // a source that no reply may go to
  not_for_us,   // another address or port
  protocol,     // a protocol that the port does not speak
  send_failed,  // answered, but the reply could not be sent
  not_allowed,  // a source outside `allow`
  trailer,      // a trailer that is missing, unexpected or wrong
};

inline constexpr std::array<std::string_view, 15> drop_reason_names{
    "none",       "length",   "magic",       "crc",         "reply",
    "truncated",  "header",   "checksum",    "fragment",    "bad_source",
    "not_for_us", "protocol", "send_failed", "not_allowed", "trailer"};

}  // namespace snowgun
