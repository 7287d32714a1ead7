#include "dataplane/dpdk/port.h"

#include <rte_memory.h>
#include <rte_timer.h>

#include <algorithm>

#include "core/base/text.h"
#include "dataplane/dpdk/buffer_pool.h"
#include "dataplane/host/eal_flaws.h"
#include "dataplane/host/obstacles.h"
#include "dataplane/host/pci_nic.h"

namespace snowgun {
namespace {

constexpr std::uint16_t wanted_descriptors = 1024;

PortId only_port(const DataplaneSettings& settings) {
  std::vector<std::string> names;
  PortId found = 0;
  for (PortId port = 0; port < RTE_MAX_ETHPORTS; ++port) {
    // Another driver may own a port, as netvsc owns its virtual function.
    if (rte_eth_find_next_owned_by(port, RTE_ETH_DEV_NO_OWNER) != port) continue;
    names.push_back(port_name(port));
    found = port;
  }
  if (names.size() > 1) {
    throw ConfigError("DPDK found {} ports ({}); name one in dataplane.eal, or bond them",
                      names.size(), join(names));
  }
  if (!names.empty()) return found;
  if (const auto devices = settings.device_names(); !devices.empty())
    throw Error("DPDK could not take {}; see its messages above, and run `snowgun doctor`",
                join(devices));
  throw ConfigError(
      "DPDK found no port; in dataplane.eal, name a NIC that is bound to vfio-pci "
      "with \"-a\", or a virtual device with \"--vdev\"");
}

// VFIO locks what it maps for a NIC. If it may not, DPDK only logs that, and the NIC hears nothing.
void require_locked_memory(const DataplaneSettings& settings) {
  const std::uint64_t megabytes = rte_eal_get_physmem_size() >> 20;
  for (const std::string& address : settings.pci_devices()) {
    if (PciNic({}, address).access() == NicAccess::vfio && !may_lock(megabytes))
      throw Error("DPDK has {} MiB, and this process may not lock so much (ulimit -l)", megabytes);
  }
}

std::string mac_text(const rte_ether_addr& mac) {
  std::array<char, RTE_ETHER_ADDR_FMT_SIZE> text{};
  rte_ether_format_addr(text.data(), text.size(), &mac);
  return text.data();
}

}  // namespace

DpdkPort::DpdkPort(const DataplaneSettings& settings) try
    : obstructed_(obstructed_members(settings)),
      eal_(settings),
      bond_(Bond::make(settings)),
      id_(bond_ ? bond_->id() : only_port(settings)),
      vlan_(settings.vlan),
      is_lacp_(bond_ && bond_->is_lacp()) {
  try {
    start(settings);
  } catch (const Error&) {
    close();
    throw;
  }
} catch (const ConfigError&) {
  throw;
} catch (const Error& error) {
  if (const std::string flaw = flaw_of_eal(settings); !flaw.empty())
    throw ConfigError("dataplane.eal: {}", flaw);
  const std::string cause = obstacle_to_port(settings);
  if (!cause.empty()) throw Error("{}. The likely cause: {}", error.what(), cause);
}

void DpdkPort::start(const DataplaneSettings& settings) {
  const rte_eth_dev_info info = port_info(id_);
  const auto queues = static_cast<std::uint16_t>(settings.core_count());
  if (const auto most = std::min(info.max_rx_queues, info.max_tx_queues); queues > most) {
    throw ConfigError("port {} has {} queues but {} cores are listed; shorten dataplane.cores",
                      port_name(id_), most, queues);
  }
  features_ = choose_features(id_, bond_ ? bond_->members() : std::vector<PortId>{}, settings);
  require(rte_eth_dev_configure(id_, queues, queues, &features_.configuration),
          "configure the port");
  make_queues(queues);
  require_locked_memory(settings);
  // igb's virtual functions take a VLAN only before they start, and bnxt only after.
  const bool has_vlan = !features_.filters_vlans || rte_eth_dev_vlan_filter(id_, vlan_, 1) == 0;
  require(rte_eth_dev_start(id_), "start the port");
  const bool vlan_refused = !has_vlan && rte_eth_dev_vlan_filter(id_, vlan_, 1) != 0;
  if (vlan_refused) stop_filtering_vlans();
  sockets_ = DriverSockets(info.driver_name, bond_.has_value());
  open_filters(settings);

  rte_ether_addr mac{};
  require(rte_eth_macaddr_get(id_, &mac), "read the port's MAC address");
  addresses_.emplace(load<MacAddress>(mac.addr_bytes), settings.listen);
  watch_ = std::make_unique<PortWatch>(id_, bond_ ? &*bond_ : nullptr, settings, obstructed_,
                                       PortReport{.link = {port_name(id_), info.driver_name},
                                                  .mac = mac_text(mac),
                                                  .queues = queues,
                                                  .spread = features_.spread,
                                                  .offloads = features_.offload_names(),
                                                  .vlan_refused = vlan_refused});
}

void DpdkPort::make_queues(std::uint16_t count) {
  std::uint16_t rx_size = wanted_descriptors;
  std::uint16_t tx_size = wanted_descriptors;
  require(rte_eth_dev_adjust_nb_rx_tx_desc(id_, &rx_size, &tx_size), "size the queues");
  const auto nics = static_cast<unsigned>(bond_ ? bond_->members().size() : 1);
  // A bond is on the node of whichever thread made it.
  const int node = rte_eth_dev_socket_id(bond_ ? bond_->members().front() : id_);
  for (std::uint16_t queue = 0; queue < count; ++queue) {
    rte_mempool* pool =
        make_buffer_pool(queue, nics * (rx_size + tx_size), node, port_info(id_).driver_name);
    pools_.push_back(pool);
    require(rte_eth_rx_queue_setup(id_, queue, rx_size, node, nullptr, pool),
            "make a receive queue");
    require(rte_eth_tx_queue_setup(id_, queue, tx_size, node, nullptr), "make a send queue");
  }
}

// The port may still serve: a virtual function's parent may be tagging its frames for it.
void DpdkPort::stop_filtering_vlans() {
  features_.filters_vlans = false;
  rte_eth_dev_set_vlan_offload(id_, 0);
}

void DpdkPort::open_filters(const DataplaneSettings& settings) const {
  if (bond_) return bond_->open_filters();
  // Neighbour solicitations arrive by multicast. Ports that filter nothing refuse the call.
  if (!std::ranges::all_of(settings.listen, [](auto each) { return each.address.is_v4(); })) {
    if (rte_eth_allmulticast_enable(id_) != 0) rte_eth_promiscuous_enable(id_);
  }
}

DpdkPort::~DpdkPort() { close(); }

void DpdkPort::close() noexcept {
  watch_.reset();
  rte_eth_dev_stop(id_);
  rte_eth_dev_close(id_);
}

PortReport DpdkPort::watch() {
  sockets_.clear_errors();
  const PortReport& report = watch_->update();
  if (watch_->take_announcement())
    announcements_wanted_.store(announcements_wanted() + 1, std::memory_order_relaxed);
  return report;
}

void DpdkPort::tend() const {
  rte_timer_manage();  // ena's watchdog is one of them, and nothing else reports that NIC dead
  if (const std::string reason = watch_->reason_to_restart(); !reason.empty())
    throw Error("{}, so the daemon must be started again; its systemd unit does that", reason);
}

}  // namespace snowgun
