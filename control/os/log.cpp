#include "control/os/log.h"

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>

#include "core/base/text.h"

namespace snowgun {

void log_line(LogLevel level, std::string_view text) {
  static spdlog::logger logger = [] {
    spdlog::logger made("snowgun", std::make_shared<spdlog::sinks::stderr_sink_mt>());
    made.set_pattern("%Y-%m-%dT%H:%M:%S.%eZ %l %v", spdlog::pattern_time_type::utc);
    return made;
  }();
  logger.log(level == LogLevel::info      ? spdlog::level::info
             : level == LogLevel::warning ? spdlog::level::warn
                                          : spdlog::level::err,
             printable(without_secrets(text)));
}

}  // namespace snowgun
