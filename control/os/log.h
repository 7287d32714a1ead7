// A server's log, on standard error. Never for a poll core or the clock's thread.
#pragma once

#include <fmt/core.h>

#include <array>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>

namespace snowgun {

enum class LogLevel : std::uint8_t { info, warning, error };
inline constexpr std::array<std::string_view, 3> log_level_names{"info", "warning", "error"};

enum class LogFormat : std::uint8_t { text, json };
inline constexpr std::array<std::string_view, 2> log_format_names{"text", "json"};

struct LogSettings {
  LogLevel level = LogLevel::info;  // the least that is written
  LogFormat format = LogFormat::text;
  bool operator==(const LogSettings&) const = default;
};

void configure_log(LogSettings settings);

// From now on, what libraries print to standard error goes through the log too. Call it before any
// thread starts.
void capture_standard_error();

// Facts that the text states too. Only JSON shows them.
using LogFields = std::map<std::string, std::string>;

void log_line(LogLevel level, std::string_view text, const LogFields& fields = {});

template <class... Args>
void log(LogLevel level, fmt::format_string<Args...> format, Args&&... args) {
  log_line(level, fmt::format(format, std::forward<Args>(args)...));
}

// Gives the lines that wait a second to be written. A normal exit does this by itself.
void flush_log();

// Those that could not be written, or found no room to wait.
std::uint64_t log_lines_dropped();

}  // namespace snowgun
