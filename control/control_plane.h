// Everything that is not on a request's path, started in order and stopped in reverse.
#pragma once

#include <memory>
#include <optional>

#include "control/commands/adopt.h"
#include "control/commands/command_socket.h"
#include "control/monitor/alerter.h"
#include "control/monitor/observer.h"
#include "control/os/memory_limits.h"
#include "control/pages/admin_http.h"
#include "control/store/state_dir.h"

namespace snowgun {

class ControlPlane {
 public:
  // Takes the state directory and the admin port, and checks the stored state. It changes nothing,
  // but that a demonstration makes its store.
  ControlPlane(ConfigSource source, Config config, const CoreLinks& links);

  // Starts the clock and the leases, and gives the first claims a moment to arrive.
  void start_issuing();

  // Starts to watch the cores, which must be polling, and to answer operators.
  void start_watching(DataplaneView dataplane);
  void stop_watching();

  // Reads the configuration again, and says what changed. If it throws Error, nothing did. Either
  // way it logs.
  std::string reload();

  [[nodiscard]] ReadTsc read_tsc() const noexcept { return tsc_.read; }
  [[nodiscard]] Snapshot snapshot() const { return observer_->snapshot(); }

 private:
  std::string on_command(const AdminCommand& command);
  MoveOutcome adopt(const StoreCommand& call);
  std::string accept_clock(LeaseKeeper& keeper, Store& store, const AdminCommand& command);
  std::string apply_reload();
  void watch();
  std::unique_lock<std::mutex> wait_for_other_commands();

  ConfigSource source_;
  // Commands come from the socket and from signals, and may replace config_. Draining needs no
  // lock.
  std::mutex command_mutex_;
  MemoryUse memory_at_start_;  // under that
  std::shared_ptr<const Config> config_;
  const CoreLinks& links_;
  AccessService access_{links_};
  TscSource tsc_;
  StateDir directory_;
  HostState host_state_;
  std::unique_ptr<Store> store_;
  std::optional<Ledger> first_reading_;  // until the keeper has it
  File admin_listener_;
  std::optional<ClockService> clock_;
  std::optional<LeaseService> leases_;
  std::optional<Observer> observer_;
  std::optional<Alerter> alerter_;
  std::optional<AdminHttp> admin_;
  std::optional<CommandSocket> commands_;
  std::jthread watcher_;
};

}  // namespace snowgun
