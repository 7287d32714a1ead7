// A machine with bendable clocks and a disk, running the production clock discipline, lease keeper
// and responders. Each of the daemon's threads is a chain of events, and can be frozen alone.
#pragma once

#include <memory>

#include "core/keeper/lease_keeper.h"
#include "core/serve/responder.h"
#include "tests/simulation/checker.h"
#include "tests/simulation/simulated_store.h"

namespace snowgun::simulation {

struct HostPlan {
  int number = 0;
  std::size_t cores = 1;
  std::vector<StreamSpec> streams;
  Nanos lease{};
  ClockPolicy clock;
  Nanos most_skew{};  // that a wall clock can have while the daemon follows it
  bool file_store = false;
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

 private:
  struct Process {
    CoreLinks links;
    ClockDiscipline clock;
    std::optional<LeaseKeeper> keeper;
    std::vector<Responder> responders;
    std::vector<Nanos> frozen_until;  // by thread
    bool in_flight = false;           // one of the keeper's actions
    bool stopping = false;
    bool accept_waits = false;  // for the action in flight
    std::uint64_t naps = 0;
  };
  static constexpr std::size_t clock_thread = 0;
  static constexpr std::size_t keeper_thread = 1;
  static constexpr std::size_t first_core_thread = 2;

  void start();
  void end_process();
  // Runs `event` on a thread of the present process, once it thaws, unless it has ended by then.
  void on_thread(std::size_t thread, Nanos delay, std::function<void()> event);
  void sample_clock();
  void step_keeper();
  void call_store(StoreRequest request);
  void save(const HostMemory& memory);
  void publish_permits();
  void rest_keeper(BootTime until);
  void accept_clock();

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
  SimulatedStore& store_;
  HostPlan plan_;

  Nanos skew_{};
  Nanos leap_{};  // a step so long that nothing follows it
  double tsc_per_ns_;
  std::uint64_t tsc_;
  Nanos tsc_read_at_{};
  Nanos cut_off_until_{};
  std::uint64_t accepts_ = 0;
  HostMemory disk_;
  std::map<std::string, Id> last_seen_;
  std::shared_ptr<Process> process_;
};

}  // namespace snowgun::simulation
