// Follows a started port: its link, its members and its counters, when it should announce itself,
// and when only a fresh start can bring it back.
#pragma once

#include <chrono>
#include <deque>
#include <optional>
#include <set>

#include "dataplane/dpdk/bond.h"
#include "dataplane/dpdk/port_events.h"

namespace snowgun {

class PortWatch {
 public:
  // `fixed` holds what never changes. The bond, if there is one, must outlive this.
  // An absent member is awaited if it was `obstructed` before DPDK looked for it, or is now.
  PortWatch(PortId port, const Bond* bond, const DataplaneSettings& settings,
            const std::set<std::string>& obstructed, PortReport fixed);

  // For one thread.
  const PortReport& update();
  // After an update: whether a path to the port has opened lately, which a switch must learn.
  [[nodiscard]] bool take_announcement() noexcept;

  // Empty while there is none. For any thread.
  [[nodiscard]] std::string reason_to_restart() const;

 private:
  // The port itself, or a member of the bond.
  struct Nic {
    explicit Nic(PortId port);
    PortId id;
    std::string name;
    std::string driver;
    unsigned interface = 0;  // the kernel's, if the driver cannot see its link
    PortEvents events;
  };

  void update_link(Nic& nic, LinkReport& link) const;
  void update_bond();
  void update_counters();

  PortId port_;
  const Bond* bond_;
  DataplaneSettings settings_;
  std::deque<Nic> nics_;
  std::vector<std::string> awaited_;  // absent members, each for a cause that may go away
  PortReport report_;
  std::vector<bool> carrying_;  // of each NIC, at the last update
  int announcements_left_ = 0;
  std::chrono::steady_clock::time_point started_ = std::chrono::steady_clock::now();
};

}  // namespace snowgun
