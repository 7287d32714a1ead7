#include "core/base/times.h"

#include <date/date.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <optional>
#include <sstream>

#include "core/base/errors.h"
#include "core/base/text.h"

namespace snowgun {
namespace {

struct Unit {
  std::string_view name;
  Nanos length;
};
constexpr std::array<Unit, 7> duration_units{
    {{"d", 24h}, {"h", 1h}, {"m", 1min}, {"s", 1s}, {"ms", 1ms}, {"us", 1us}, {"ns", 1ns}}};

// Whether all of `text` matches `pattern`. The date comes first, apart from the time of day, since
// a year out of range would overflow nanoseconds before it could be tested.
template <class Value>
bool matches(const std::string& text, const char* pattern, Value& value,
             std::chrono::minutes& offset) {
  std::istringstream in(text);
  date::from_stream(in, pattern, value, static_cast<std::string*>(nullptr), &offset);
  return !in.fail() && in.peek() == std::istringstream::traits_type::eof();
}

std::optional<Nanos> parse_time_of_day(std::string text) {
  std::erase(text, ' ');
  for (const std::string_view utc : {"z", "utc"}) {
    if (text.ends_with(utc)) text.resize(text.size() - utc.size());
  }
  // Without colons, the fields are told apart only by having two digits each.
  const std::size_t digits = std::min(text.find_first_not_of("0123456789"), text.size());
  if (digits == 6) text.insert(4, ":");
  if (digits == 4 || digits == 6) text.insert(2, ":");
  for (const char* pattern : {"%T", "%T%Ez", "%T%z", "%R", "%R%Ez", "%R%z"}) {
    Nanos since_midnight{};
    std::chrono::minutes offset{};
    if (matches(text, pattern, since_midnight, offset)) return since_midnight - offset;
  }
  return std::nullopt;
}

std::optional<date::sys_days> parse_day(const std::string& text) {
  if (const auto packed = text.size() == 8 ? as_packed_date(text) : std::nullopt)
    return std::chrono::floor<date::days>(*packed);
  date::sys_days day{};
  std::chrono::minutes unused{};
  return matches(text, "%F", day, unused) ? std::optional(day) : std::nullopt;
}

Nanos rest_of_day(std::string_view text) {
  return parse_day(std::string(trim(text))) ? 24h - 1ns : 0ns;
}

ConfigError outside_our_years(std::string_view text) {
  return ConfigError("{} is outside the years 1970 to 2260", quote(text));
}

UnixTime from_unix_ms(std::uint64_t ms, std::string_view text) {
  // A year, 20250101 or Unix seconds would all pass for a moment early in 1970.
  if (ms != 0 && ms < 100'000'000'000) {
    throw ConfigError("{} is too small for Unix milliseconds; write a date such as 2025-01-01",
                      quote(text));
  }
  if (ms >= static_cast<std::uint64_t>(unix_ms(end_of_time))) throw outside_our_years(text);
  return UnixTime(std::chrono::milliseconds(ms));
}

}  // namespace

std::string format_time(UnixTime time) {
  const auto rounded = std::chrono::floor<std::chrono::milliseconds>(time);
  return rounded == time ? date::format("%FT%TZ", rounded) : date::format("%FT%TZ", time);
}

std::string format_unix_ms(std::int64_t ms) {
  return date::format("%FT%TZ",
                      date::sys_time<std::chrono::milliseconds>(std::chrono::milliseconds(ms)));
}

std::optional<UnixTime> as_packed_date(std::string_view digits) {
  const bool has_shape = (digits.size() == 8 || digits.size() == 12 || digits.size() == 14) &&
                         (digits.starts_with("19") || digits.starts_with("20"));
  if (!has_shape || !to_unsigned(digits)) return std::nullopt;
  date::sys_seconds time{};
  std::chrono::minutes unused{};
  const bool is_date = matches(fmt::format("{:0<14}", digits), "%Y%m%d%H%M%S", time, unused);
  return is_date && time >= date::sys_days{} ? std::optional<UnixTime>(time) : std::nullopt;
}

UnixTime parse_unpacked_time(std::string_view text) {
  const auto number = to_unsigned(trim(text));
  return number ? from_unix_ms(*number, text) : parse_time(text);
}

UnixTime parse_time(std::string_view text) {
  const std::string clean = lower(trim(text));
  if (const auto number = to_unsigned(clean)) {
    if (const auto packed = as_packed_date(clean)) return *packed;
    // A day, month and two-digit year with a time, in any order, or a packed date with a slip.
    if (clean.size() == 12 && clean < "320000000000") {
      throw ConfigError(
          "{} is ambiguous: it is no YYYYMMDDhhmm, and as Unix milliseconds it is before 1981; "
          "write a time such as 2025-01-01T12:00:00Z",
          quote(text));
    }
    return from_unix_ms(*number, text);
  }
  const std::size_t split_at = clean.find_first_of("t ");
  const std::optional<Nanos> time_of_day =
      split_at == std::string::npos ? 0ns : parse_time_of_day(clean.substr(split_at + 1));
  const std::optional<date::sys_days> day = parse_day(clean.substr(0, split_at));
  if (!time_of_day || !day) {
    throw ConfigError(
        "{} is not a time; write 2025-01-01, 2025-01-01T12:00:00Z or Unix milliseconds",
        quote(text));
  }
  if (*day < date::sys_days{} || *day >= std::chrono::floor<date::days>(end_of_time) ||
      *day + *time_of_day < UnixTime{}) {
    throw outside_our_years(text);
  }
  return *day + *time_of_day;
}

UnixTime parse_time(std::string_view text, UnixTime now) {
  const std::string clean = lower(trim(text));
  if (clean == "now") return now;
  const std::string_view span =
      trim(std::string_view(clean).substr(clean.starts_with("now") ? 3 : 0));
  if (!span.starts_with('-') && !span.starts_with('+')) return parse_time(text);
  if (trim(text).ends_with('M'))
    throw ConfigError("{} is ambiguous; write minutes as m, and months in days, such as 30d",
                      quote(text));
  const Nanos length = parse_duration(span.substr(1));
  if (length > (span.starts_with('-') ? now.time_since_epoch() : end_of_time - now))
    throw outside_our_years(text);
  return span.starts_with('-') ? now - length : now + length;
}

UnixTime parse_period_end(std::string_view text) { return parse_time(text) + rest_of_day(text); }

UnixTime parse_period_end(std::string_view text, UnixTime now) {
  return parse_time(text, now) + rest_of_day(text);
}

std::string format_duration(Nanos span) {
  if (span == 0ns) return "0s";
  const auto* unit = std::ranges::find_if(
      duration_units, [&](const Unit& each) { return span % each.length == 0ns; });
  return fmt::format("{}{}", span / unit->length, unit->name);
}

std::string describe_duration(Nanos span) {
  const double seconds = std::abs(to_seconds(span));
  if (seconds >= 2 * 86400) return fmt::format("{:.1f} days", seconds / 86400);
  if (seconds >= 1.5 * 3600) return fmt::format("{:.1f} hours", seconds / 3600);
  if (seconds >= 300) return fmt::format("{:.0f} minutes", seconds / 60);
  if (seconds >= 1) return fmt::format("{:.1f} s", seconds);
  return fmt::format("{:.3f} ms", seconds * 1e3);
}

Nanos parse_duration(std::string_view text) {
  constexpr double longest_ns = 1e18;
  const std::string clean = lower(trim(text));
  double number = 0;
  const char* end = clean.data() + clean.size();
  const auto [rest, error] = std::from_chars(clean.data(), end, number, std::chars_format::fixed);
  std::string_view name = trim({rest, end});
  if (name == "min") name = "m";
  if (name == "sec") name = "s";
  if (name == "µs") name = "us";
  if (name == "w") {
    name = "d";
    number *= 7;
  }
  const auto* unit = std::ranges::find(duration_units, name, &Unit::name);
  if (error == std::errc{} && unit != duration_units.end()) {
    const double length = number * static_cast<double>(unit->length.count());
    if (length >= 0 && length < longest_ns) return Nanos(std::llround(length));
  }
  throw ConfigError(
      "{} is not a duration; "
      "write a number and a unit (ns, us, ms, s, m, h, d, w), such as \"30s\"",
      quote(text));
}

}  // namespace snowgun
