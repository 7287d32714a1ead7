#include "dataplane/dpdk/port.h"

#include <rte_eal.h>
#include <rte_errno.h>
#include <rte_eth_bond.h>
#include <rte_ethdev.h>
#include <rte_version.h>
#include <sched.h>

#include <algorithm>
#include <utility>

#include "core/base/errors.h"
#include "core/base/text.h"
#include "dataplane/dpdk/buffer_pool.h"
#include "dataplane/dpdk/default_route.h"

namespace snowgun {
namespace {

constexpr std::uint16_t wanted_descriptors = 1024;
constexpr int announcements_at_link_up = 3;  // the first may precede the switch port's forwarding

// DPDK 23.11 renamed a bond's "slaves" to "members", in its functions and in its arguments.
#if RTE_VERSION >= RTE_VERSION_NUM(23, 11, 0, 0)
constexpr auto get_bond_members = rte_eth_bond_members_get;
constexpr std::string_view member_key = ",member=";
#else
constexpr auto get_bond_members = rte_eth_bond_slaves_get;
constexpr std::string_view member_key = ",slave=";
#endif

// So that one configuration serves on hosts with either DPDK.
std::string with_known_member_key(std::string argument) {
  if (argument.find("net_bonding") == std::string::npos &&
      argument.find("eth_bond") == std::string::npos)
    return argument;
  for (const std::string_view key : {",member=", ",slave="}) {
    for (std::size_t at = 0; (at = argument.find(key, at)) != std::string::npos; ++at)
      argument.replace(at, key.size(), member_key);
  }
  return argument;
}

bool has_option(const std::vector<std::string>& arguments,
                std::initializer_list<std::string_view> names) {
  return std::ranges::any_of(arguments, [&](const std::string& argument) {
    return std::ranges::any_of(names, [&](auto name) { return argument.starts_with(name); });
  });
}

void require(int result, std::string_view action) {
  if (result < 0) throw Error("DPDK cannot {}: {}", action, rte_strerror(-result));
}

std::string port_name(std::uint16_t port) {
  std::array<char, RTE_ETH_NAME_MAX_LEN> name{};
  rte_eth_dev_get_name_by_port(port, name.data());
  return name.data();
}

std::vector<std::uint16_t> members_of(std::uint16_t port) {
  rte_eth_dev_info info{};
  require(rte_eth_dev_info_get(port, &info), "describe a port");
  if (std::string_view(info.driver_name) != "net_bonding") return {};
  std::vector<std::uint16_t> members(RTE_MAX_ETHPORTS);
  members.resize(std::max(get_bond_members(port, members.data(), RTE_MAX_ETHPORTS), 0));
  return members;
}

std::uint16_t only_port() {
  std::vector<std::uint16_t> ports;
  std::vector<std::string> names;
  bool has_bond = false;
  for (std::uint16_t port = 0; port < RTE_MAX_ETHPORTS; ++port) {
    if (rte_eth_dev_is_valid_port(port) == 0) continue;
    rte_eth_dev_info info{};
    require(rte_eth_dev_info_get(port, &info), "describe a port");
    // A bond takes its members only when it is configured, so beside one, the rest are taken to be.
    const bool is_bond = std::string_view(info.driver_name) == "net_bonding";
    if (is_bond && !std::exchange(has_bond, true)) {
      ports.clear();
      names.clear();
    }
    if (is_bond != has_bond) continue;
    ports.push_back(port);
    names.push_back(port_name(port));
  }
  if (ports.empty()) {
    throw ConfigError(
        "DPDK found no port; in dataplane.eal, name a NIC that is bound to vfio-pci "
        "with \"-a\", or a virtual device with \"--vdev\"");
  }
  if (ports.size() > 1) {
    throw ConfigError("DPDK found {} ports ({}); name one in dataplane.eal, or bond them",
                      ports.size(), join(names));
  }
  return ports.front();
}

rte_eth_conf choose_features(const rte_eth_dev_info& info, std::size_t queues, bool offloads) {
  constexpr std::uint64_t rx_sums = RTE_ETH_RX_OFFLOAD_IPV4_CKSUM | RTE_ETH_RX_OFFLOAD_UDP_CKSUM;
  constexpr std::uint64_t tx_sums = RTE_ETH_TX_OFFLOAD_IPV4_CKSUM | RTE_ETH_TX_OFFLOAD_UDP_CKSUM;
  rte_eth_conf features{};
  features.rxmode.offloads = offloads ? info.rx_offload_capa & rx_sums : 0;
  if (offloads && (info.tx_offload_capa & tx_sums) == tx_sums) features.txmode.offloads = tx_sums;
  // Sound, because a queue sends only unshared buffers from its own pool.
  features.txmode.offloads |= info.tx_offload_capa & RTE_ETH_TX_OFFLOAD_MBUF_FAST_FREE;
  // On UDP ports: hashing addresses alone would put all of one client host on one core.
  const std::uint64_t hashes =
      info.flow_type_rss_offloads & (RTE_ETH_RSS_NONFRAG_IPV4_UDP | RTE_ETH_RSS_NONFRAG_IPV6_UDP);
  if (queues > 1 && hashes != 0) {
    features.rxmode.mq_mode = RTE_ETH_MQ_RX_RSS;
    features.rx_adv_conf.rss_conf.rss_hf = hashes;
  }
  return features;
}

}  // namespace

std::vector<std::string> eal_arguments(const std::vector<std::string>& configured) {
  std::vector<std::string> arguments{"snowgun"};
  if (!has_option(configured, {"-a", "--allow", "--no-pci"})) arguments.emplace_back("--no-pci");
  // Otherwise DPDK starts a thread of its own on every CPU.
  if (!has_option(configured, {"-l", "-c", "--lcores"})) {
    arguments.push_back(fmt::format("--lcores=0@{}", std::max(sched_getcpu(), 0)));
  }
  for (const std::string& argument : configured)
    arguments.push_back(with_known_member_key(argument));
  return arguments;
}

DpdkPort::Eal::Eal(const DataplaneSettings& settings) : arguments(eal_arguments(settings.eal)) {
  refuse_default_route(settings);
  std::vector<char*> pointers;
  for (std::string& argument : arguments) pointers.push_back(argument.data());
  // DPDK pins the calling thread, and every thread that it later starts would inherit that.
  cpu_set_t allowed;
  sched_getaffinity(0, sizeof allowed, &allowed);
  rte_openlog_stream(stderr);
  const int parsed = rte_eal_init(static_cast<int>(pointers.size()), pointers.data());
  sched_setaffinity(0, sizeof allowed, &allowed);
  if (parsed >= 0) return;
  if (rte_errno == EINVAL) throw ConfigError("DPDK refused its arguments; correct dataplane.eal");
  throw Error("DPDK cannot start: {}; see its messages above", rte_strerror(rte_errno));
}

DpdkPort::Eal::~Eal() { rte_eal_cleanup(); }

DpdkPort::DpdkPort(const DataplaneSettings& settings)
    : eal_(settings),
      id_(only_port()),
      vlan_(settings.vlan),
      maps_lcores_(has_option(settings.eal, {"--lcores"})) {
  try {
    start(settings);
  } catch (const Error&) {
    rte_eth_dev_close(id_);
    throw;
  }
}

void DpdkPort::start(const DataplaneSettings& settings) {
  rte_eth_dev_info info{};
  require(rte_eth_dev_info_get(id_, &info), "describe the port");
  const auto queues = static_cast<std::uint16_t>(settings.core_count());
  if (const auto most = std::min(info.max_rx_queues, info.max_tx_queues); queues > most) {
    throw ConfigError("port {} has {} queues but {} cores are listed; shorten dataplane.cores",
                      port_name(id_), most, queues);
  }
  const rte_eth_conf features = choose_features(info, queues, settings.checksum_offload);
  require(rte_eth_dev_configure(id_, queues, queues, &features), "configure the port");
  is_bond_ = !members_of(id_).empty();

  std::uint16_t rx_size = wanted_descriptors;
  std::uint16_t tx_size = wanted_descriptors;
  require(rte_eth_dev_adjust_nb_rx_tx_desc(id_, &rx_size, &tx_size), "size the queues");
  for (std::uint16_t queue = 0; queue < queues; ++queue)
    make_queue(queue, rx_size, tx_size, info.driver_name);
  require(rte_eth_dev_start(id_), "start the port");
  sockets_ = DriverSockets(info.driver_name, is_bond_);

  // Neighbour solicitations arrive by multicast. Ports that filter nothing refuse the call.
  if (!std::ranges::all_of(settings.listen, [](auto each) { return each.address.is_v4(); })) {
    if (rte_eth_allmulticast_enable(id_) != 0) rte_eth_promiscuous_enable(id_);
  }
  rte_ether_addr mac{};
  require(rte_eth_macaddr_get(id_, &mac), "read the port's MAC address");
  addresses_.emplace(load<MacAddress>(mac.addr_bytes), settings.listen);
  offloads_checksums_ = (features.txmode.offloads & RTE_ETH_TX_OFFLOAD_UDP_CKSUM) != 0;
  std::array<char, RTE_ETHER_ADDR_FMT_SIZE> mac_text{};
  rte_ether_format_addr(mac_text.data(), mac_text.size(), &mac);
  last_report_ = {.name = port_name(id_), .driver = info.driver_name, .mac = mac_text.data()};
}

void DpdkPort::make_queue(std::uint16_t queue, std::uint16_t rx_size, std::uint16_t tx_size,
                          std::string_view driver) {
  const auto members = static_cast<unsigned>(std::max<std::size_t>(members_of(id_).size(), 1));
  const int node = rte_eth_dev_socket_id(id_);
  rte_mempool* pool = make_buffer_pool(queue, members * (rx_size + tx_size), node, driver);
  pools_.push_back(pool);
  require(rte_eth_rx_queue_setup(id_, queue, rx_size, node, nullptr, pool), "make a receive queue");
  require(rte_eth_tx_queue_setup(id_, queue, tx_size, node, nullptr), "make a send queue");
}

DpdkPort::~DpdkPort() {
  rte_eth_dev_stop(id_);
  rte_eth_dev_close(id_);
}

std::vector<unsigned> DpdkPort::cpus_of(unsigned core) const {
  if (!maps_lcores_ || core >= RTE_MAX_LCORE || rte_lcore_is_enabled(core) == 0) return {core};
  const rte_cpuset_t set = rte_lcore_cpuset(core);
  std::vector<unsigned> cpus;
  for (unsigned cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (CPU_ISSET(cpu, &set)) cpus.push_back(cpu);
  }
  return cpus;
}

PortReport DpdkPort::watch() {
  sockets_.clear_errors();
  rte_eth_link link{};
  const bool up = rte_eth_link_get_nowait(id_, &link) == 0 && link.link_status == RTE_ETH_LINK_UP;
  if (up && !last_report_.link_up) announcements_left_ = announcements_at_link_up;
  if (up && announcements_left_ > 0) {
    --announcements_left_;
    announcements_wanted_.store(announcements_wanted() + 1, std::memory_order_relaxed);
  }
  last_report_.link_up = up;
  if (rte_eth_stats stats{}; rte_eth_stats_get(id_, &stats) == 0) {
    last_report_.received = stats.ipackets;
    last_report_.sent = stats.opackets;
    last_report_.missed = stats.imissed;
    last_report_.no_buffer = stats.rx_nombuf;
    last_report_.receive_errors = stats.ierrors;
    last_report_.send_errors = stats.oerrors;
  }
  return last_report_;
}

}  // namespace snowgun
