// Preloaded into the daemon, it makes a port report events as ena does: from a DPDK timer, which
// runs only if the daemon runs timers. It raises the event that is named in the file $NIC_EVENT.
// Before and after DPDK looks for devices, it also holds the daemon until the pipes $BEFORE_PROBE
// and $AFTER_PROBE end.
#include <dlfcn.h>
#include <rte_cycles.h>
#include <rte_eal.h>
#include <rte_ethdev.h>
#include <rte_lcore.h>
#include <rte_timer.h>

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <map>
#include <string>

// DPDK declares these for drivers only.
extern "C" rte_eth_dev* rte_eth_dev_allocated(const char* name);
extern "C" int rte_eth_dev_callback_process(rte_eth_dev* device, rte_eth_event_type event,
                                            void* result);

namespace {

void raise_named_event(rte_timer* /*timer*/, void* /*unused*/) {
  static const std::map<std::string, rte_eth_event_type> events{
      {"reset", RTE_ETH_EVENT_INTR_RESET},
      {"removal", RTE_ETH_EVENT_INTR_RMV},
      {"recovering", RTE_ETH_EVENT_ERR_RECOVERING},
      {"recovered", RTE_ETH_EVENT_RECOVERY_SUCCESS},
      {"not_recovered", RTE_ETH_EVENT_RECOVERY_FAILED}};
  const char* path = std::getenv("NIC_EVENT");
  std::string name;
  if (path == nullptr || !(std::ifstream(path) >> name)) return;
  std::remove(path);
  rte_eth_dev_callback_process(rte_eth_dev_allocated("net_af_packet0"), events.at(name), nullptr);
}

}  // namespace

extern "C" int rte_eal_init(int argc, char** argv) {
  if (const char* path = std::getenv("BEFORE_PROBE")) std::ifstream(path).get();
  const int result =
      reinterpret_cast<int (*)(int, char**)>(dlsym(RTLD_NEXT, "rte_eal_init"))(argc, argv);
  if (const char* path = std::getenv("AFTER_PROBE")) std::ifstream(path).get();
  return result;
}

extern "C" int rte_eth_dev_start(std::uint16_t port_id) {
  static rte_timer timer;
  if (timer.f == nullptr) {
    rte_timer_subsystem_init();
    rte_timer_init(&timer);
    rte_timer_reset(&timer, rte_get_timer_hz() / 10, PERIODICAL, rte_lcore_id(), raise_named_event,
                    nullptr);
  }
  return reinterpret_cast<int (*)(std::uint16_t)>(dlsym(RTLD_NEXT, "rte_eth_dev_start"))(port_id);
}
