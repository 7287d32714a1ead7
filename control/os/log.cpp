#include "control/os/log.h"

#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <nlohmann/json.hpp>

#include "control/os/log_queue.h"
#include "core/base/text.h"

namespace snowgun {
namespace {

std::atomic<LogLevel> least_level{LogLevel::info};
std::atomic<LogFormat> line_format{LogFormat::text};

LogQueue& log_queue() {
  static LogQueue& queue = []() -> LogQueue& {
    LogQueue& started = LogQueue::start(STDERR_FILENO);
    std::atexit(flush_log);
    return started;
  }();
  return queue;
}

std::string format_line(LogLevel level, std::string_view text, const LogFields& fields) {
  const std::string time = format_unix_ms(unix_ms(std::chrono::system_clock::now()));
  const std::string_view name = log_level_names[static_cast<std::size_t>(level)];
  const std::string message = without_secrets(text);
  if (line_format == LogFormat::text)
    return fmt::format("{} {} {}\n", time, name, printable(message));
  nlohmann::ordered_json object{{"time", time}, {"level", name}, {"message", message}};
  for (const auto& [field, value] : fields) object[field] = value;
  return object.dump(-1, ' ', true, nlohmann::json::error_handler_t::replace) + '\n';
}

// Nothing says how grave a library's line is, so no level hides it.
ssize_t on_library_output(void* /*cookie*/, const char* bytes, std::size_t size) noexcept {
  if (line_format == LogFormat::text) {
    log_queue().push({bytes, size});
  } else {
    for (const std::string_view line : split({bytes, size}, "\n"))
      log_queue().push(format_line(LogLevel::info, line, {{"source", "library"}}));
  }
  return static_cast<ssize_t>(size);
}

}  // namespace

void configure_log(LogSettings settings) {
  least_level = settings.level;
  line_format = settings.format;
}

void capture_standard_error() {
  log_queue();
  FILE* stream = fopencookie(nullptr, "w", {.write = on_library_output});
  if (stream != nullptr && setvbuf(stream, nullptr, _IOLBF, BUFSIZ) == 0) stderr = stream;
}

void log_line(LogLevel level, std::string_view text, const LogFields& fields) {
  if (level >= least_level) log_queue().push(format_line(level, text, fields));
}

void flush_log() { log_queue().flush(1s); }

std::uint64_t log_lines_dropped() { return log_queue().dropped(); }

}  // namespace snowgun
