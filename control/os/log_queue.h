// Lines on their way to a descriptor, which a thread of its own writes. So a reader that has
// stopped, such as a full pipe or a stuck journal, holds up no other thread.
#pragma once

#include <condition_variable>
#include <cstdint>
#include <deque>
#include <mutex>
#include <string>

#include "core/base/times.h"

namespace snowgun {

class LogQueue {
 public:
  static constexpr std::size_t max_bytes = 4 << 20;

  // It is never destroyed, since its thread may be stuck in a write for ever.
  static LogQueue& start(int descriptor);

  // Usually returns once the line is written, so that a crash loses none. But all callers together
  // wait for at most 50 ms in a second. Past `max_bytes` the line is dropped.
  void push(std::string line);
  // Returns once every line is written, or after `patience`.
  void flush(Nanos patience);

  [[nodiscard]] std::uint64_t dropped() const;

 private:
  using Clock = std::chrono::steady_clock;

  explicit LogQueue(int descriptor) noexcept : descriptor_(descriptor) {}
  [[noreturn]] void run();

  const int descriptor_;
  mutable std::mutex mutex_;
  std::condition_variable pushed_;
  std::condition_variable emptied_;
  std::deque<std::string> lines_;  // the first stays until it has been written
  std::size_t bytes_ = 0;
  std::uint64_t dropped_ = 0;
  bool is_behind_ = false;  // a caller has given up waiting, and the lines have not run out since
  Clock::time_point second_began_;
  Nanos waited_{};  // in that second
};

}  // namespace snowgun
