// How a command's waits end when the daemon stops. Outside a daemon, the token is empty.
#pragma once

#include <future>
#include <stop_token>
#include <thread>

#include "core/base/errors.h"
#include "core/base/times.h"

namespace snowgun {

inline constexpr const char* cut_short_by_stop =
    "the daemon is stopping, so the command was not finished";

inline void throw_if_stopping(const std::stop_token& stop) {
  if (stop.stop_requested()) throw Error("{}", cut_short_by_stop);
}

// For a read of a file, which nothing can interrupt. A stop leaves it behind, so it must own all
// that it uses.
template <class Read>
auto read_unless_stopping(const std::stop_token& stop, Read read) {
  std::packaged_task<decltype(read())()> task(std::move(read));
  auto result = task.get_future();
  std::thread(std::move(task)).detach();
  while (result.wait_for(50ms) != std::future_status::ready) throw_if_stopping(stop);
  return result.get();
}

}  // namespace snowgun
