#include "dataplane/dpdk/port_watch.h"

#include <net/if.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <utility>

#include "core/base/descriptor.h"
#include "dataplane/host/ethtool.h"
#include "dataplane/host/obstacles.h"

namespace snowgun {
namespace {

constexpr int announcements_for_a_path = 3;  // the first may precede the switch port's forwarding

// If the kernel cannot be asked, as for want of descriptors, the driver's word stands.
LinkState state_of_interface(unsigned index) {
  const Descriptor<::close> any(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  ifreq request{};
  request.ifr_ifindex = static_cast<int>(index);
  if (ioctl(any.get(), SIOCGIFNAME, &request) != 0)
    return errno == ENODEV ? LinkState::absent : LinkState::up;
  const bool is_down =
      ioctl(any.get(), SIOCGIFFLAGS, &request) == 0 && (request.ifr_flags & IFF_RUNNING) == 0;
  return is_down ? LinkState::down : LinkState::up;
}

std::size_t queues_beyond(std::size_t read, unsigned interface) {
  std::array<char, IF_NAMESIZE> name{};
  if_indextoname(interface, name.data());
  return std::max<std::size_t>(receive_queues_of(name.data()), read) - read;
}

void set_state(LinkReport& link, LinkState state, std::uint32_t megabits_per_second = 0) {
  link.state = state;
  link.megabits_per_second = megabits_per_second;
  link.has_worked |= link.works();
}

}  // namespace

PortWatch::Nic::Nic(PortId port)
    : id(port), name(port_name(port)), driver(port_info(port).driver_name), events(port) {
  if (driver == "net_af_packet" || driver == "net_af_xdp") interface = port_info(port).if_index;
}

PortWatch::PortWatch(PortId port, const Bond* bond, const DataplaneSettings& settings,
                     const std::set<std::string>& obstructed, PortReport fixed)
    : port_(port), bond_(bond), settings_(settings), report_(std::move(fixed)) {
  if (bond == nullptr) {
    nics_.emplace_back(port);
  } else {
    for (const PortId id : bond->members()) nics_.emplace_back(id);
  }
  for (const Nic& nic : nics_) {
    if (nic.driver == "net_af_xdp") {
      report_.unread_queues =
          std::max(report_.unread_queues, queues_beyond(report_.queues, nic.interface));
    }
  }
  if (bond == nullptr) return;
  report_.bond_mode = bond->mode();
  for (const Nic& nic : nics_) report_.members.push_back({nic.name, nic.driver});
  for (const std::string& name : bond->absent_members()) {
    report_.members.push_back({.name = name, .state = LinkState::absent});
    // A card that fails for no known cause is not awaited, or the daemon would restart for ever.
    if (obstructed.contains(name) || is_obstructed(name, settings)) awaited_.push_back(name);
  }
}

const PortReport& PortWatch::update() {
  report_.age = std::chrono::steady_clock::now() - started_;
  std::vector<bool> carrying;
  for (std::size_t i = 0; i < nics_.size(); ++i) {
    LinkReport& link = bond_ != nullptr ? report_.members[i] : report_.link;
    update_link(nics_[i], link);
    carrying.push_back(link.state == LinkState::up);
  }
  if (bond_ != nullptr) update_bond();
  // A driver takes no calls while its NIC recovers.
  if (std::ranges::any_of(
          nics_, [](const Nic& nic) { return nic.events.health() != NicHealth::working; })) {
    carrying_.clear();
    return report_;
  }
  if (std::exchange(carrying_, carrying) != carrying) {
    announcements_left_ = announcements_for_a_path;
    if (bond_ != nullptr) bond_->open_filters();
  }
  update_counters();
  return report_;
}

void PortWatch::update_link(Nic& nic, LinkReport& link) const {
  const LinkState in_kernel =
      nic.interface != 0 ? state_of_interface(nic.interface) : LinkState::up;
  if (in_kernel == LinkState::absent) nic.events.record(NicHealth::removed);
  if (const NicHealth health = nic.events.health(); health != NicHealth::working)
    return set_state(link, is_lost(health) ? LinkState::absent : LinkState::recovering);
  if (in_kernel != LinkState::up) return set_state(link, in_kernel);

  rte_eth_link signal{};
  if (rte_eth_link_get_nowait(nic.id, &signal) != 0 || signal.link_status != RTE_ETH_LINK_UP)
    return set_state(link, LinkState::down);
  // The drivers of kernel interfaces make a speed up.
  const bool knows_speed = nic.interface == 0 && signal.link_speed != RTE_ETH_SPEED_NUM_UNKNOWN;
  set_state(link, bond_ != nullptr ? bond_->state_of(nic.id) : LinkState::up,
            knows_speed ? signal.link_speed : 0);
}

void PortWatch::update_bond() {
  LinkState state = LinkState::down;
  std::uint32_t speed = 0;
  for (const LinkReport& member : report_.members) {
    if (member.state == LinkState::up) speed += member.megabits_per_second;
    if (member.state == LinkState::up ||
        (member.state == LinkState::no_partner && state != LinkState::up))
      state = member.state;
  }
  set_state(report_.link, state, speed);
}

void PortWatch::update_counters() {
  rte_eth_stats stats{};
  if (rte_eth_stats_get(port_, &stats) != 0) return;
  report_.received = stats.ipackets;
  report_.sent = stats.opackets;
  report_.missed = stats.imissed;
  report_.no_buffer = stats.rx_nombuf;
  report_.receive_errors = stats.ierrors;
  report_.send_errors = stats.oerrors;
}

bool PortWatch::take_announcement() noexcept {
  if (!report_.link.works() || announcements_left_ == 0) return false;
  --announcements_left_;
  return true;
}

std::string PortWatch::reason_to_restart() const {
  for (const Nic& nic : nics_) {
    switch (nic.events.health()) {
      case NicHealth::reset: return fmt::format("{} has been reset", nic.name);
      case NicHealth::removed: return fmt::format("{} has been removed", nic.name);
      case NicHealth::broken:
        return fmt::format("{} has failed to recover from an error", nic.name);
      case NicHealth::working:
      case NicHealth::recovering: break;
    }
  }
  for (const std::string& name : awaited_) {
    if (!is_obstructed(name, settings_)) return fmt::format("{} can now join the bond", name);
  }
  return "";
}

}  // namespace snowgun
