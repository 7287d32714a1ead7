// Takes snapshots, and keeps the little history that they need. It changes nothing that a core
// issues from. Safe for any thread.
#pragma once

#include <functional>
#include <mutex>

#include "control/monitor/busiest_sources.h"
#include "control/monitor/snapshot.h"
#include "control/monitor/trends.h"
#include "control/services/access_service.h"
#include "control/services/clock_service.h"
#include "control/services/lease_service.h"

namespace snowgun {

// What control needs of the dataplane, which it cannot name.
struct DataplaneView {
  Driver driver = Driver::automatic;
  std::function<std::optional<PortReport>()> watch_port;
  std::function<std::optional<XdpReport>()> xdp_report;
};

class Observer {
 public:
  static constexpr Nanos interval = 250ms;

  Observer(std::shared_ptr<const Config> config, const CoreLinks& links, const ClockService& clock,
           const LeaseService& leases, const AccessService& access, DataplaneView dataplane,
           bool has_real_tsc);

  // Once an interval, from one thread. Returns a snapshot.
  Snapshot update();

  // The keeper must already report all of its streams.
  void set_config(std::shared_ptr<const Config> config);

  [[nodiscard]] Snapshot snapshot() const;

 private:
  struct Progress {
    std::uint64_t passes = 0;
    int updates_without = 0;
  };

  void update_stalls();
  [[nodiscard]] Snapshot read_counts() const;
  void read_clients(Snapshot& snapshot) const;
  [[nodiscard]] CoreSnapshot core_snapshot(std::size_t core, double tsc_hz) const;

  const CoreLinks& links_;
  const ClockService& clock_;
  const LeaseService& leases_;
  const AccessService& access_;
  DataplaneView dataplane_;
  bool has_real_tsc_;

  Heartbeat heartbeat_;  // of the thread that calls update()

  mutable std::mutex mutex_;
  std::shared_ptr<const Config> config_;
  std::optional<PortReport> port_;
  std::vector<Progress> progress_;
  std::vector<Stall> suspected_;
  std::vector<Stall> stalls_;
  Trends trends_;
  BusiestSources sources_;
  RoomWatch room_;
};

}  // namespace snowgun
