// Starts DPDK and one port, with a receive queue, a send queue and a buffer pool for each core.
// A process can make only one, since DPDK cannot start twice.
#pragma once

#include <atomic>
#include <optional>
#include <string>
#include <vector>

#include "core/serve/dataplane_settings.h"
#include "core/serve/port_report.h"
#include "dataplane/dpdk/driver_sockets.h"
#include "dataplane/frames/frame.h"

struct rte_mempool;

namespace snowgun {

// The configured arguments, completed so that no device is probed unless it is named.
std::vector<std::string> eal_arguments(const std::vector<std::string>& configured);

class DpdkPort {
 public:
  explicit DpdkPort(const DataplaneSettings& settings);
  DpdkPort(const DpdkPort&) = delete;
  DpdkPort& operator=(const DpdkPort&) = delete;
  ~DpdkPort();

  // The CPUs behind an entry of `cores`: itself, unless the EAL arguments map lcores elsewhere.
  [[nodiscard]] std::vector<unsigned> cpus_of(unsigned core) const;

  // Reads the link and the statistics, and has the port announce itself if the link has come up.
  // For one control thread.
  PortReport watch();

  [[nodiscard]] std::uint16_t id() const noexcept { return id_; }
  [[nodiscard]] const PortAddresses& addresses() const noexcept { return *addresses_; }
  [[nodiscard]] rte_mempool* pool(std::size_t queue) const noexcept { return pools_[queue]; }
  [[nodiscard]] const DriverSockets& sockets() const noexcept { return sockets_; }
  [[nodiscard]] std::uint16_t vlan() const noexcept { return vlan_; }
  [[nodiscard]] bool is_bond() const noexcept { return is_bond_; }
  [[nodiscard]] bool offloads_checksums() const noexcept { return offloads_checksums_; }
  [[nodiscard]] std::uint32_t announcements_wanted() const noexcept {
    return announcements_wanted_.load(std::memory_order_relaxed);
  }

 private:
  // Ends DPDK even if the constructor throws.
  struct Eal {
    explicit Eal(const DataplaneSettings& settings);
    Eal(const Eal&) = delete;
    Eal& operator=(const Eal&) = delete;
    ~Eal();
    std::vector<std::string> arguments;
  };

  void start(const DataplaneSettings& settings);
  void make_queue(std::uint16_t queue, std::uint16_t rx_size, std::uint16_t tx_size,
                  std::string_view driver);

  Eal eal_;
  std::uint16_t id_;
  std::uint16_t vlan_;
  bool maps_lcores_;
  bool is_bond_ = false;
  bool offloads_checksums_ = false;
  std::vector<rte_mempool*> pools_;
  DriverSockets sockets_;
  std::optional<PortAddresses> addresses_;
  PortReport last_report_;
  int announcements_left_ = 0;
  std::atomic<std::uint32_t> announcements_wanted_{0};
};

}  // namespace snowgun
