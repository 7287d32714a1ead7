// Lets any thread tell whether a control thread is getting on. Neither side ever waits.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "core/base/times.h"
#include "core/sync/published.h"

namespace snowgun {

enum class Activity : std::uint8_t { running, waiting_for_disk, waiting_for_store };

struct Stall {
  const char* thread;
  Activity activity;
  Nanos length;

  [[nodiscard]] std::string text() const;
};

class Heartbeat {
 public:
  Heartbeat(const char* thread, Nanos first_within) noexcept : thread_(thread) {
    beat(first_within);
  }

  // For the thread itself: the next beat will come within that time.
  void beat(Nanos next_within, Activity activity = Activity::running) noexcept;

  [[nodiscard]] std::optional<Stall> stall() const noexcept;

 private:
  struct Beat {
    // A suspend of the machine does not count against a thread.
    std::chrono::steady_clock::time_point at;
    Nanos next_within{};
    Activity activity = Activity::running;
  };

  const char* thread_;
  Published<Beat> last_;
};

}  // namespace snowgun
