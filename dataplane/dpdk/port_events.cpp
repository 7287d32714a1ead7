#include "dataplane/dpdk/port_events.h"

#include <map>
#include <thread>

namespace snowgun {
namespace {

const std::map<rte_eth_event_type, NicHealth> health_after{
    {RTE_ETH_EVENT_INTR_RESET, NicHealth::reset},
    {RTE_ETH_EVENT_INTR_RMV, NicHealth::removed},
    {RTE_ETH_EVENT_ERR_RECOVERING, NicHealth::recovering},
    {RTE_ETH_EVENT_RECOVERY_SUCCESS, NicHealth::working},
    {RTE_ETH_EVENT_RECOVERY_FAILED, NicHealth::broken}};

}  // namespace

PortEvents::PortEvents(PortId port) : port_(port), device_(rte_dev_name(port_info(port).device)) {
  for (const auto& [event, health] : health_after)
    require(rte_eth_dev_callback_register(port, event, on_driver_event, this), "watch the port");
  // VFIO asks for a device back, and holds up its removal until it has it.
  require(rte_dev_event_callback_register(device_.c_str(), on_kernel_event, this),
          "watch the device");
}

// Each refuses while its callback is running.
PortEvents::~PortEvents() {
  for (const auto& [event, health] : health_after) {
    while (rte_eth_dev_callback_unregister(port_, event, on_driver_event, this) == -EAGAIN)
      std::this_thread::yield();
  }
  while (rte_dev_event_callback_unregister(device_.c_str(), on_kernel_event, this) == -EAGAIN)
    std::this_thread::yield();
}

void PortEvents::record(NicHealth next) noexcept {
  NicHealth now = health_;
  while (!is_lost(now) && !health_.compare_exchange_weak(now, next)) {
  }
}

int PortEvents::on_driver_event(PortId /*port*/, rte_eth_event_type event, void* self,
                                void* /*unused*/) {
  static_cast<PortEvents*>(self)->record(health_after.at(event));
  return 0;
}

void PortEvents::on_kernel_event(const char* /*device*/, rte_dev_event_type event, void* self) {
  if (event == RTE_DEV_EVENT_REMOVE) static_cast<PortEvents*>(self)->record(NicHealth::removed);
}

}  // namespace snowgun
