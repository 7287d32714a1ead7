// Hears what drivers and the kernel say of a NIC: that it was reset, is recovering, or is being
// taken away. They call from DPDK's own threads; any thread may ask.
#pragma once

#include <rte_dev.h>

#include <atomic>
#include <string>

#include "dataplane/dpdk/ethdev.h"

namespace snowgun {

//  working <-> recovering
//     |            |
//     +------------+--> reset, removed or broken, for good
enum class NicHealth : std::uint8_t { working, recovering, reset, removed, broken };

constexpr bool is_lost(NicHealth health) noexcept { return health > NicHealth::recovering; }

class PortEvents {
 public:
  explicit PortEvents(PortId port);
  PortEvents(const PortEvents&) = delete;
  PortEvents& operator=(const PortEvents&) = delete;
  ~PortEvents();

  [[nodiscard]] NicHealth health() const noexcept { return health_; }
  // For a loss that no driver reports.
  void record(NicHealth next) noexcept;

 private:
  static int on_driver_event(PortId port, rte_eth_event_type event, void* self, void* unused);
  static void on_kernel_event(const char* device, rte_dev_event_type event, void* self);

  PortId port_;
  std::string device_;
  std::atomic<NicHealth> health_{NicHealth::working};
};

}  // namespace snowgun
