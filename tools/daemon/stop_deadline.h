// Ends the process if its stop does not finish, as when a thread is stuck in a sync. That is as
// safe as a crash: the ranges stay held until the lease ends.
#pragma once

#include <unistd.h>

#include <string>
#include <thread>
#include <vector>

#include "control/os/log.h"
#include "control/os/ticker.h"
#include "control/services/heartbeat.h"

namespace snowgun {

// The stop has finished when the result is destroyed.
inline std::jthread start_stop_deadline(const std::vector<Stall>& stalls) {
  // Both are under the 20 s after which systemd kills the service without a word.
  const Nanos patience = stalls.empty() ? 15s : 5s;
  const std::string cause = stalls.empty() ? "" : "; at its start, " + stalls.front().text();
  return start_ticker("stop", patience, [=] {
    log(LogLevel::error, "the stop has not finished in {}, so it is cut short{}",
        format_duration(patience), cause);
    flush_log();
    _exit(1);
  });
}

}  // namespace snowgun
