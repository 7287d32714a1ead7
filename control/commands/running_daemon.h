// The parts of a daemon that commands work with, and how it runs one that it is sent.
#pragma once

#include <memory>
#include <mutex>
#include <stop_token>

#include "control/commands/command_socket.h"
#include "control/monitor/observer.h"
#include "control/os/memory_limits.h"

namespace snowgun {

struct RunningDaemon {
  const ConfigSource& source;
  const CoreLinks& links;
  const StateDir& directory;
  ClockService& clock;
  LeaseService& leases;
  AccessService& access;
  Observer& observer;
  std::stop_token stop;

  // Only for the command whose turn it is.
  std::shared_ptr<const Config> config;
  MemoryUse memory_at_start;

  std::unique_ptr<std::mutex> turn = std::make_unique<std::mutex>();

  // Commands on the store, and those that change the keeper, run one at a time. Throws Error if the
  // keeper's thread is stuck, or the daemon stops.
  [[nodiscard]] std::unique_lock<std::mutex> take_turn();

  // For any thread. Returns the text to show, or throws Error.
  std::string run(CommandRequest request);
};

}  // namespace snowgun
