// The three time scales, each its own type, and their spellings.
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace snowgun {

using namespace std::chrono_literals;

using Nanos = std::chrono::nanoseconds;
using UnixTime = std::chrono::sys_time<Nanos>;

// CLOCK_BOOTTIME: never stepped, and runs through a suspend. Timers use it.
struct BootClock {};
using BootTime = std::chrono::time_point<BootClock, Nanos>;

// A reading of the time stamp counter, or of what stands in for it.
enum class TscTicks : std::uint64_t {};
using ReadTsc = TscTicks (*)() noexcept;

// Wraps, so a TSC that went back shows as an enormous step forward.
constexpr std::uint64_t operator-(TscTicks later, TscTicks earlier) noexcept {
  return static_cast<std::uint64_t>(later) - static_cast<std::uint64_t>(earlier);
}

constexpr double to_seconds(Nanos span) noexcept { return static_cast<double>(span.count()) / 1e9; }

constexpr std::int64_t unix_ms(UnixTime time) noexcept {
  return std::chrono::floor<std::chrono::milliseconds>(time).time_since_epoch().count();
}

// The latest time that we handle, a year short of where 64 bits of nanoseconds end.
inline constexpr UnixTime end_of_time = std::chrono::sys_days{std::chrono::year{2261} / 1 / 1};

// RFC 3339 in UTC, with 3 decimals, or 9 where the time needs them.
std::string format_time(UnixTime time);

// The same for any year that a ULID or a UUID can hold.
std::string format_unix_ms(std::int64_t ms);

// YYYYMMDD, YYYYMMDDhhmm or YYYYMMDDhhmmss in UTC, from 1970 to 2099.
std::optional<UnixTime> as_packed_date(std::string_view digits);

// Reads a date, a date and time (UTC unless it names an offset), or Unix milliseconds. Digits that
// make a packed date are one.
UnixTime parse_time(std::string_view text);

// The same, and also "now" and a span from it: "-7d", "now+1h".
UnixTime parse_time(std::string_view text, UnixTime now);

// As parse_time, for the end of a period: a date alone includes that day, to its last instant.
UnixTime parse_period_end(std::string_view text);
UnixTime parse_period_end(std::string_view text, UnixTime now);

// As parse_time, but digits are always Unix milliseconds. It is for what gets stored: an epoch is
// part of a stream's identity, so every release must read it alike.
UnixTime parse_unpacked_time(std::string_view text);

// Exact, in the largest unit that divides it: "1500ms".
std::string format_duration(Nanos span);

// Rounded, for messages: "1.5 s", "365.0 days".
std::string describe_duration(Nanos span);

// Reads a number and a unit: "250ms", "1.5 s", "2m".
Nanos parse_duration(std::string_view text);

}  // namespace snowgun
