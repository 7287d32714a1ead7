// A machine with bendable clocks and a disk, running the production clock discipline, lease keeper
// and responders. Each of the daemon's threads is a chain of events, and can be frozen alone.
#pragma once

#include <memory>

#include "control/config/reload.h"
#include "core/keeper/lease_keeper.h"
#include "core/serve/responder.h"
#include "tests/simulation/parts/checker.h"
#include "tests/simulation/parts/simulated_store.h"
#include "tests/support/right_in_memory.h"

namespace snowgun::simulation {

struct HostPlan {
  int number = 0;
  std::size_t cores = 1;
  std::vector<StreamSpec> streams;
  Nanos lease{};
  Nanos max_outage{};
  ClockPolicy clock;
  Nanos most_skew{};  // that a wall clock can have while the daemon follows it
  bool file_store = false;
  ViewSizes sizes;
};

// The part of a host's configuration that the operator edits.
struct HostFile {
  SimulatedStore* store = nullptr;
  ClusterId pinned{};
  std::vector<StreamSpec> streams;

  bool operator==(const HostFile&) const = default;
};

class Host {
 public:
  Host(World& world, Checker& checker, SimulatedStore& store, HostPlan plan);

  // One chance for each fault that strikes at random times.
  void tempt_fate();
  // Asks every core for ids of every stream. True if all of them grant.
  bool take_ids();
  // Turns a client's datagram into its reply, if it can.
  bool answer(std::size_t flow, Bytes datagram);
  // What an operator does once the faults are over.
  void fix_clock();

  // For the operator: host_commands.cpp.
  [[nodiscard]] const HostPlan& plan() const { return plan_; }
  [[nodiscard]] std::string name() const { return "host" + std::to_string(plan_.number); }
  [[nodiscard]] const HostState& disk() const { return disk_; }
  // What the daemon has loaded, if it is running.
  [[nodiscard]] const HostFile* running() const { return process_ ? &process_->file : nullptr; }
  [[nodiscard]] bool has_run_since(Nanos time) const { return process_ && started_at_ <= time; }
  [[nodiscard]] bool is_busy() const { return process_ && !process_->commands.empty(); }
  // It ends soon, cleanly or not, and stays down until resume().
  void stop();
  void resume();
  // It starts again at once.
  void cut_power();
  // It runs, and reaches its store, until the next fault.
  void revive();
  // Only while it is stopped.
  void replace_disk(const HostState& host_state);
  void set_clock(Nanos ahead_by) { skew_ = ahead_by; }
  void reload(const StreamChanges& changes);
  // Whether it can serve nothing that this recovered store does not know of.
  [[nodiscard]] bool is_accounted_for_in(const Ledger& ledger) const;

  HostFile file;
  RightInMemory right;

 private:
  struct Process {
    CoreLinks links;
    ClockDiscipline clock;
    HostFile file;
    std::optional<LeaseKeeper> keeper;
    std::vector<Responder> responders;
    std::vector<Nanos> frozen_until;  // by thread
    std::vector<Nanos> burst_began;   // by core
    bool in_flight = false;           // one of the keeper's actions, but for a call
    bool is_calling = false;
    std::optional<StoreReply> reply;  // that waits for the action in flight
    bool stopping = false;
    std::vector<std::function<void()>> commands;  // that wait for the action in flight
    std::uint64_t naps = 0;
    UnixTime first_ceiling;
    Nanos sure_of_time_at = Nanos::max();
  };
  static constexpr std::size_t clock_thread = 0;
  static constexpr std::size_t keeper_thread = 1;
  static constexpr std::size_t first_core_thread = 2;

  void start();
  void sabotage_start(KeeperSettings& settings, HostFile& loaded);
  void end_process();
  void lose_memory();
  // Runs `event` on a thread of the present process, once it thaws, unless it has ended by then.
  void on_thread(std::size_t thread, Nanos delay, std::function<void()> event);
  void sample_clock();
  void step_keeper();
  void call_store(StoreRequest request);
  void save(const HostState& host_state);
  void publish_permits();
  void rest_keeper(BootTime until);
  void between_steps(std::function<void()> command);
  void accept_clock();
  void stop_cleanly();

  // The cores' side: host_cores.cpp.
  void amid_bursts(const std::function<void()>& event);
  [[nodiscard]] bool is_frozen(std::size_t core) const;
  void begin_burst(std::size_t core);
  bool serve_burst(std::size_t core);
  bool serve(std::size_t core, Bytes datagram);
  Request make_request(const StreamSpec& spec);
  void rewrite_permits(const std::function<void(Permit&)>& change);

  ClockSample read_clocks();
  [[nodiscard]] Moment moment() const;

  World& world_;
  Checker& checker_;
  HostPlan plan_;

  Nanos skew_{};
  Nanos leap_{};  // a step so long that nothing follows it
  double tsc_per_ns_;
  std::uint64_t tsc_;
  Nanos tsc_read_at_{};
  Nanos cut_off_until_{};
  std::uint64_t accepts_ = 0;
  std::uint64_t boots_ = 0;
  bool held_down_ = false;
  Nanos started_at_{};
  HostState disk_;
  std::map<std::string, Id> last_seen_;
  std::shared_ptr<Process> process_;
};

}  // namespace snowgun::simulation
