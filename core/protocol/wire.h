// The 32-byte message of the UDP protocol (docs/protocol.md), in both directions.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

#include "core/base/bytes.h"
#include "core/base/crc32c.h"
#include "core/protocol/drop_reason.h"

namespace snowgun {

inline constexpr std::uint16_t default_port = 7460;
inline constexpr std::uint8_t wire_version = 1;
inline constexpr std::size_t message_size = 32;
inline constexpr std::size_t max_messages = 32;
inline constexpr std::size_t max_datagram_size = message_size * max_messages;

enum class Operation : std::uint8_t { take = 1, describe = 2, identify = 3 };

enum class Status : std::uint8_t {
  ok,
  busy,
  no_lease,
  clock_fault,
  draining,
  unknown_stream,
  too_many,
  exhausted,
  bad_request,
  bad_version,
  forbidden,
};
inline constexpr std::array<std::string_view, 11> status_names{
    "ok",       "busy",      "no_lease",    "clock_fault", "draining", "unknown_stream",
    "too_many", "exhausted", "bad_request", "bad_version", "forbidden"};

constexpr std::string_view name_of(Status status) noexcept {
  const auto code = static_cast<std::size_t>(status);
  return code < status_names.size() ? status_names[code] : "unknown_status";
}

struct Request {
  Operation operation = Operation::take;
  std::uint32_t count = 1;
  std::uint64_t tag = 0;
  std::uint64_t argument = 0;
  std::uint32_t stream = 0;
  std::uint8_t version = wire_version;
};

// What a reply says. With `ok` to a take, the ids `value + i * step` for `i` below `count`.
struct Grant {
  Status status = Status::ok;
  std::uint32_t count = 0;
  std::uint64_t value = 0;
  std::uint32_t step = 0;

  static constexpr Grant refusal(Status why, std::uint64_t detail = 0) noexcept {
    return {why, 0, detail, 0};
  }
  [[nodiscard]] constexpr std::uint64_t last() const noexcept {
    return value + std::uint64_t{count - 1} * step;
  }
  bool operator==(const Grant&) const = default;
};

struct Reply {
  std::uint64_t tag = 0;
  Grant grant;
};

namespace wire_detail {

inline constexpr std::uint16_t magic = 'S' | 'G' << 8;
inline constexpr std::uint8_t reply_bit = 0x80;
inline constexpr std::uint32_t start_of_ok =
    magic | wire_version << 16 | std::uint32_t{reply_bit} << 24;
inline constexpr std::uint32_t start_of_take =
    magic | wire_version << 16 | static_cast<std::uint32_t>(Operation::take) << 24;

inline void write(std::uint8_t* to, std::uint8_t version, std::uint8_t code, std::uint32_t count,
                  std::uint64_t tag, std::uint64_t wide, std::uint32_t narrow) noexcept {
  const std::uint64_t head =
      magic | std::uint64_t{version} << 16 | std::uint64_t{code} << 24 | std::uint64_t{count} << 32;
  const std::uint64_t crc = crc32c_of_28(head, tag, wide, narrow);
  store(to, head);
  store(to + 8, tag);
  store(to + 16, wide);
  store(to + 24, narrow | crc << 32);
}

inline bool has_good_crc(const std::uint8_t* message) noexcept {
  return crc32c_of_28(load<std::uint64_t>(message), load<std::uint64_t>(message + 8),
                      load<std::uint64_t>(message + 16),
                      load<std::uint32_t>(message + 24)) == load<std::uint32_t>(message + 28);
}

inline DropReason check(const std::uint8_t* message) noexcept {
  if (load<std::uint16_t>(message) != magic) return DropReason::magic;
  if (!has_good_crc(message)) return DropReason::crc;
  return (message[3] & reply_bit) != 0 ? DropReason::reply : DropReason::none;
}

}  // namespace wire_detail

constexpr bool is_datagram_size(std::size_t size) noexcept {
  return size % message_size == 0 && size - 1 < max_datagram_size;
}

// Whether the message has the magic, and is not a reply.
inline bool starts_as_request(const std::uint8_t* message) noexcept {
  constexpr std::uint32_t magic_and_reply_bit = 0xFFFF | std::uint32_t{wire_detail::reply_bit}
                                                             << 24;
  return (load<std::uint32_t>(message) & magic_and_reply_bit) == wire_detail::magic;
}

// Whether a request is a take, in this version, with no `after` and no tenant.
inline bool is_plain_take(const std::uint8_t* message) noexcept {
  return load<std::uint32_t>(message) == wire_detail::start_of_take &&
         load<std::uint64_t>(message + 16) == 0;
}

// Why a datagram of requests must be dropped, or `none`.
inline DropReason check_requests(ConstBytes datagram) noexcept {
  if (!is_datagram_size(datagram.size())) [[unlikely]]
    return DropReason::length;
  for (std::size_t at = 0; at < datagram.size(); at += message_size) {
    const DropReason reason = wire_detail::check(datagram.data() + at);
    if (reason != DropReason::none) [[unlikely]]
      return reason;
  }
  return DropReason::none;
}

// For a message that check_requests has passed.
inline Request read_request(const std::uint8_t* message) noexcept {
  return {static_cast<Operation>(message[3]), load<std::uint32_t>(message + 4),
          load<std::uint64_t>(message + 8),   load<std::uint64_t>(message + 16),
          load<std::uint32_t>(message + 24),  message[2]};
}

inline void write_request(std::uint8_t* to, const Request& request) noexcept {
  wire_detail::write(to, request.version, static_cast<std::uint8_t>(request.operation),
                     request.count, request.tag, request.argument, request.stream);
}

inline void write_reply(std::uint8_t* to, std::uint64_t tag, const Grant& grant) noexcept {
  wire_detail::write(to, wire_version,
                     wire_detail::reply_bit | static_cast<std::uint8_t>(grant.status), grant.count,
                     tag, grant.value, grant.step);
}

// Writes `ok` over plain takes that differ only in their tags, and whose CRCs have been checked.
// A CRC is linear: the reply's is the request's, plus that of what has changed. The tag has not,
// and the head changes alike in them all, so two of a message's four words are left to work out.
class LikeReplies {
 public:
  LikeReplies(const Request& request, std::uint32_t count, std::uint32_t step) noexcept
      : head_(wire_detail::start_of_ok | std::uint64_t{count} << 32),
        step_(step),
        stream_change_(request.stream ^ step),
        head_change_(crc32c_step(crc32c_step(0, head_ ^ (wire_detail::start_of_take |
                                                         std::uint64_t{request.count} << 32)),
                                 std::uint64_t{0})) {}

  void write(std::uint8_t* message, std::uint64_t value) const noexcept {
    store(message + 28, load<std::uint32_t>(message + 28) ^
                            crc32c_step(crc32c_step(head_change_, value), stream_change_));
    store(message, head_);
    store(message + 16, value);
    store(message + 24, step_);
  }

 private:
  std::uint64_t head_;
  std::uint32_t step_;
  std::uint32_t stream_change_;
  std::uint32_t head_change_;  // the CRC's state after the first two words of the change
};

// Gives one request's reply to others like it. Their CRCs all change as its own did.
class SameReplies {
 public:
  SameReplies(const std::uint8_t* request, const std::uint8_t* reply) noexcept
      : head_(load<std::uint64_t>(reply)),
        value_(load<std::uint64_t>(reply + 16)),
        last_change_(load<std::uint64_t>(request + 24) ^ load<std::uint64_t>(reply + 24)) {}

  void write(std::uint8_t* message) const noexcept {
    store(message, head_);
    store(message + 16, value_);
    store(message + 24, load<std::uint64_t>(message + 24) ^ last_change_);
  }

 private:
  std::uint64_t head_;
  std::uint64_t value_;
  std::uint64_t last_change_;  // of the stream to the step, and of the CRC
};

// Nothing, unless the message is an undamaged reply.
inline std::optional<Reply> read_reply(const std::uint8_t* message) noexcept {
  if (wire_detail::check(message) != DropReason::reply) return std::nullopt;
  return Reply{
      load<std::uint64_t>(message + 8),
      {static_cast<Status>(message[3] - wire_detail::reply_bit), load<std::uint32_t>(message + 4),
       load<std::uint64_t>(message + 16), load<std::uint32_t>(message + 24)}};
}

}  // namespace snowgun
