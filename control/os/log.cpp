#include "control/os/log.h"

#include <poll.h>
#include <spdlog/async.h>
#include <spdlog/sinks/base_sink.h>
#include <unistd.h>

#include <atomic>
#include <condition_variable>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <nlohmann/json.hpp>

#include "core/base/text.h"
#include "core/base/times.h"

namespace snowgun {
namespace {

std::atomic<LogLevel> least_level{LogLevel::info};
std::atomic<LogFormat> line_format{LogFormat::text};

bool write_to_standard_error(std::string_view bytes) {
  while (!bytes.empty()) {
    if (const ssize_t count = write(STDERR_FILENO, bytes.data(), bytes.size()); count >= 0) {
      bytes.remove_prefix(count);
    } else if (errno == EAGAIN) {
      pollfd room{STDERR_FILENO, POLLOUT, 0};
      poll(&room, 1, -1);
    } else if (errno != EINTR) {
      return false;
    }
  }
  return true;
}

// The log's thread must not take a signal that the program waits for.
void prepare_log_thread() {
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, nullptr);
  pthread_setname_np(pthread_self(), "log");
}

// spdlog queues the lines, and its thread writes them. So a reader that has stopped, such as a full
// pipe or a stuck journal, holds up no other thread. The sink is ours, since spdlog's tells neither
// that a write has failed nor that it is done.
class LogWriter : spdlog::sinks::base_sink<spdlog::details::null_mutex> {
 public:
  // Usually returns once the line is written, so that a crash loses none. But it does not wait
  // behind another line, and all callers together wait for at most 50 ms in a second.
  void push(std::string_view line) {
    const bool is_first = pushed_++ == ended();
    logger_->log(spdlog::level::info, spdlog::string_view_t(line.data(), line.size()));
    if (!is_first) return;
    const auto now = std::chrono::steady_clock::now();
    if (now - second_began_.load() >= 1s) {
      second_began_ = now;
      patience_ = 50ms;
    }
    wait_until_written(patience_);
    patience_ = patience_.load() - (std::chrono::steady_clock::now() - now);
  }

  void wait_until_written(Nanos patience) {
    std::unique_lock lock(progress_mutex_);
    progress_.wait_for(lock, patience, [&] { return ended() >= pushed_; });
  }

  std::uint64_t dropped() { return failed_ + pool_->overrun_counter(); }

 private:
  static constexpr std::size_t most_lines = 4096;

  std::uint64_t ended() { return written_ + dropped(); }

  void sink_it_(const spdlog::details::log_msg& line) override {
    const bool written = write_to_standard_error({line.payload.data(), line.payload.size()});
    const std::lock_guard lock(progress_mutex_);
    ++(written ? written_ : failed_);
    progress_.notify_all();
  }
  void flush_() override {}

  std::atomic<std::uint64_t> pushed_ = 0;
  std::atomic<std::uint64_t> written_ = 0;
  std::atomic<std::uint64_t> failed_ = 0;
  std::mutex progress_mutex_;
  std::condition_variable progress_;
  std::atomic<std::chrono::steady_clock::time_point> second_began_;
  std::atomic<Nanos> patience_;  // what is left of it in that second
  std::shared_ptr<spdlog::details::thread_pool> pool_ =
      std::make_shared<spdlog::details::thread_pool>(most_lines, 1, prepare_log_thread);
  std::shared_ptr<spdlog::logger> logger_ = std::make_shared<spdlog::async_logger>(
      "", spdlog::sink_ptr(static_cast<sink*>(this), [](sink*) {}), pool_,
      spdlog::async_overflow_policy::overrun_oldest);
};

// It is never destroyed, since its thread may be stuck in a write for ever.
LogWriter& log_writer() {
  static LogWriter* const writer = [] {
    std::atexit(flush_log);
    return new LogWriter;
  }();
  return *writer;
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
    log_writer().push({bytes, size});
  } else {
    for (const std::string_view line : split({bytes, size}, "\n"))
      log_writer().push(format_line(LogLevel::info, line, {{"source", "library"}}));
  }
  return static_cast<ssize_t>(size);
}

}  // namespace

void configure_log(LogSettings settings) {
  least_level = settings.level;
  line_format = settings.format;
}

void capture_standard_error() {
  log_writer();
  FILE* stream = fopencookie(nullptr, "w", {.write = on_library_output});
  if (stream != nullptr && setvbuf(stream, nullptr, _IOLBF, BUFSIZ) == 0) stderr = stream;
}

void log_line(LogLevel level, std::string_view text, const LogFields& fields) {
  if (level >= least_level) log_writer().push(format_line(level, text, fields));
}

void flush_log() { log_writer().wait_until_written(1s); }

std::uint64_t log_lines_dropped() { return log_writer().dropped(); }

}  // namespace snowgun
