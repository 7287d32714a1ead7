// Everything that is not on a request's path, started in order and stopped in reverse.
#pragma once

#include <condition_variable>
#include <memory>
#include <optional>

#include "control/commands/running_daemon.h"
#include "control/monitor/alerter.h"
#include "control/monitor/observer.h"
#include "control/pages/admin_http.h"
#include "control/store/right_file.h"
#include "control/store/state_dir.h"

namespace snowgun {

class ControlPlane {
 public:
  // Takes the state directory and the admin port, and checks the stored state. It changes nothing,
  // but that a demonstration makes its store, and a right to resume that does not fit is erased.
  ControlPlane(ConfigSource source, Config config, const CoreLinks& links);

  // Starts the clock and the leases, and gives the first claims a moment to arrive.
  void start_issuing();

  // Starts to watch the cores, which must be polling, and to answer operators.
  void start_watching(DataplaneView dataplane);
  // Cuts short any command or reload that is waiting.
  void stop_watching();

  // Returns at once. The reload runs on a thread of its own, and logs its outcome.
  void request_reload();

  [[nodiscard]] ReadTsc read_tsc() const noexcept { return tsc_.read; }
  [[nodiscard]] int keeper_event() const noexcept { return leases_->bell().fd(); }
  [[nodiscard]] Snapshot snapshot() const { return observer_->snapshot(); }

 private:
  void open_right();
  // Whether the last process left the right to serve every stream of the file with no store.
  [[nodiscard]] bool resumes() const;
  void watch();
  void log_new_warnings(const Snapshot& now);
  void run_reloads(const std::stop_token& stop);

  ConfigSource source_;
  const std::shared_ptr<const Config> config_;  // as it was at the start
  const CoreLinks& links_;
  AccessService access_{links_};
  TscSource tsc_;
  StateDir directory_;
  HostState host_state_;
  std::optional<RightFile> right_;
  std::string right_trouble_;             // why there is none
  std::optional<Resumption> resumption_;  // until the keeper has it
  std::unique_ptr<Store> store_;
  std::optional<Ledger> first_reading_;  // until the keeper has it
  File admin_listener_;
  std::optional<ClockService> clock_;
  std::optional<LeaseService> leases_;
  std::optional<Observer> observer_;
  std::optional<Alerter> alerter_;
  std::optional<AdminHttp> admin_;
  std::stop_source stopping_;
  std::optional<RunningDaemon> daemon_;
  std::optional<CommandSocket> commands_;
  std::mutex reload_mutex_;
  std::condition_variable_any reload_requested_;
  bool reload_wanted_ = false;
  std::jthread reloader_;
  std::vector<std::string> warnings_;  // of the dataplane, as the watcher last saw them
  std::jthread watcher_;
};

}  // namespace snowgun
