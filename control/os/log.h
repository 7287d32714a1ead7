// The daemon's log, on standard error. Never for a poll core or the clock's thread.
#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <string_view>

namespace snowgun {

enum class LogLevel : std::uint8_t { info, warning, error };

void log_line(LogLevel level, std::string_view text);

template <class... Args>
void log(LogLevel level, fmt::format_string<Args...> format, Args&&... args) {
  log_line(level, fmt::format(format, std::forward<Args>(args)...));
}

}  // namespace snowgun
