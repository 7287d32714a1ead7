#include "control/services/heartbeat.h"

#include <fmt/core.h>

namespace snowgun {

std::string Stall::text() const {
  return fmt::format("the thread \"{}\" has {} for {}", thread,
                     activity == Activity::running            ? "made no progress"
                     : activity == Activity::waiting_for_disk ? "waited for the disk"
                                                              : "waited for the store",
                     describe_duration(length));
}

void Heartbeat::beat(Nanos next_within, Activity activity) noexcept {
  last_.write({std::chrono::steady_clock::now(), next_within, activity});
}

std::optional<Stall> Heartbeat::stall() const noexcept {
  Beat last;
  if (!last_.try_read(last)) return std::nullopt;
  const Nanos length = std::chrono::steady_clock::now() - last.at;
  if (length <= last.next_within) return std::nullopt;
  return Stall{thread_, last.activity, length};
}

}  // namespace snowgun
