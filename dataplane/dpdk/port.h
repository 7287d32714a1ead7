// Starts DPDK and one port, with a receive queue, a send queue and a buffer pool for each core.
// A process can make only one, since DPDK cannot start twice.
#pragma once

#include <atomic>
#include <memory>
#include <optional>
#include <vector>

#include "core/serve/dataplane_settings.h"
#include "core/serve/port_report.h"
#include "dataplane/dpdk/bond.h"
#include "dataplane/dpdk/driver_sockets.h"
#include "dataplane/dpdk/eal.h"
#include "dataplane/dpdk/port_features.h"
#include "dataplane/dpdk/port_watch.h"
#include "dataplane/frames/frame.h"

namespace snowgun {

class DpdkPort {
 public:
  // Throws ConfigError if the settings can never work, and Error if the host may yet allow them.
  explicit DpdkPort(const DataplaneSettings& settings);
  DpdkPort(const DpdkPort&) = delete;
  DpdkPort& operator=(const DpdkPort&) = delete;
  ~DpdkPort();

  [[nodiscard]] std::vector<unsigned> cpus_of(unsigned core) const { return eal_.cpus_of(core); }

  // Reads the links and the statistics, and has the port announce itself on a link that has come
  // up. For one control thread.
  PortReport watch();

  // Runs the drivers' timers, and throws Error once the port needs a fresh start. For the thread
  // that made the port, to which those timers belong.
  void tend() const;

  [[nodiscard]] PortId id() const noexcept { return id_; }
  [[nodiscard]] const PortAddresses& addresses() const noexcept { return *addresses_; }
  [[nodiscard]] rte_mempool* pool(std::size_t queue) const noexcept { return pools_[queue]; }
  [[nodiscard]] const DriverSockets& sockets() const noexcept { return sockets_; }
  [[nodiscard]] std::uint16_t vlan() const noexcept { return vlan_; }
  [[nodiscard]] bool is_lacp() const noexcept { return is_lacp_; }
  [[nodiscard]] const PortFeatures& features() const noexcept { return features_; }
  [[nodiscard]] std::uint32_t announcements_wanted() const noexcept {
    return announcements_wanted_.load(std::memory_order_relaxed);
  }

 private:
  void start(const DataplaneSettings& settings);
  void make_queues(std::uint16_t count);
  void stop_filtering_vlans();
  void open_filters(const DataplaneSettings& settings) const;
  void close() noexcept;

  std::set<std::string> obstructed_;  // before DPDK looked, since a card may be bound meanwhile
  Eal eal_;
  std::optional<Bond> bond_;
  PortId id_;
  std::uint16_t vlan_;
  bool is_lacp_;
  std::atomic<std::uint32_t> announcements_wanted_{0};
  PortFeatures features_;
  std::vector<rte_mempool*> pools_;
  DriverSockets sockets_;
  std::optional<PortAddresses> addresses_;
  std::unique_ptr<PortWatch> watch_;
};

}  // namespace snowgun
