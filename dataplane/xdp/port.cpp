#include "dataplane/xdp/port.h"

#include <linux/rtnetlink.h>
#include <netpacket/packet.h>
#include <poll.h>

#include "core/base/errors.h"
#include "dataplane/frames/neighbour.h"
#include "dataplane/host/ethtool.h"
#include "dataplane/host/obstacles.h"
#include "dataplane/host/xdp_needs.h"

namespace snowgun {
namespace {

constexpr int report_interval_ms = 1000;
// For replies that are still to leave by a bond's old member.
constexpr Nanos draining_time = 20ms;

Descriptor<::close> watch_interfaces() {
  Descriptor<::close> watch(socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_ROUTE));
  const sockaddr_nl groups{.nl_family = AF_NETLINK,
                           .nl_groups = RTMGRP_LINK | RTMGRP_IPV4_IFADDR | RTMGRP_IPV6_IFADDR};
  if (bind(watch.get(), reinterpret_cast<const sockaddr*>(&groups), sizeof groups) != 0)
    throw Error("cannot watch the host's interfaces: {}", error_text());
  return watch;
}

}  // namespace

XdpPort::Nic::Nic(const Interface& interface, std::size_t queues)
    : index(interface.index), name(interface.name), filter(interface, queues) {
  const bool may_share = filter.runs_in_the_driver();
  for (std::uint32_t queue = 0; queue < queues; ++queue)
    filter.add_socket(queue, sockets.emplace_back(name, queue, may_share).descriptor());
}

XdpPort::XdpPort(DataplaneSettings settings, int stop_event)
    : settings_(std::move(settings)), changes_(watch_interfaces()) {
  if (const Need need = need_of_entrance(settings_, host_); !need.is_met && need.is_vital)
    throw Error("{}; fix: {}", need.state, need.fix);
  if (const std::string obstacle = obstacle_to_xdp(); !obstacle.empty())
    throw Error("{}", obstacle);
  for (const Interface* nic : nics_of(entrances_of(settings_, host_), host_))
    nics_.emplace_back(*nic, queues_to_take(*nic));
  update_filters();
  update_report();
  follower_ = std::jthread([this, stop_event] { follow_interfaces(stop_event); });
}

std::size_t XdpPort::queues_to_take(const Interface& nic) const {
  return std::min(queues_of(nic), settings_.core_count() * most_queues_for_a_core);
}

std::vector<XdpSocket*> XdpPort::sockets_of(std::size_t core) {
  std::vector<XdpSocket*> own;
  for (Nic& nic : nics_) {
    for (std::size_t queue = core; queue < nic.sockets.size(); queue += settings_.core_count())
      own.push_back(&nic.sockets[queue]);
  }
  return own;
}

XdpReport XdpPort::report() const {
  const std::lock_guard lock(mutex_);
  return report_;
}

void XdpPort::follow_interfaces(int stop_event) {
  pthread_setname_np(pthread_self(), "interfaces");
  std::array<pollfd, 2> watched{{{changes_.get(), POLLIN, 0}, {stop_event, POLLIN, 0}}};
  for (bool has_changed = false; watched[1].revents == 0;) {
    try {
      if (has_changed) {
        host_ = Interfaces();
        has_changed = false;
        if (update_filters()) announce();
      }
      update_report();
    } catch (const Error&) {  // the list is read again after the wait
    }
    poll(watched.data(), watched.size(), report_interval_ms);
    // What has changed is not read, since news can be lost.
    while (recv(changes_.get(), nullptr, 0, MSG_DONTWAIT) >= 0 || errno == ENOBUFS)
      has_changed = true;
  }
}

// A reply leaves by the NIC that its request came to, with the tags that the filter saw. Where that
// would be wrong, requests are left to the kernel. Returns true if some NIC has stopped taking
// them.
bool XdpPort::update_filters() {
  const std::vector<Entrance> entrances = entrances_of(settings_, host_);
  bool has_stopped = false;
  for (Nic& nic : nics_) {
    std::set<XdpFilter::Key> keys;
    // A NIC that comes back from another namespace keeps its index, but not its sockets.
    if (nic.sockets.front().take_news_of_loss()) nic.index = 0;
    if (const Interface* now = host_.numbered(nic.index)) {
      nic.name = now->name;
      const bool carries_vlans = std::ranges::any_of(host_.users_of(*now), [&](const auto* user) {
        return user != now && user->kind == "vlan";
      });
      nic.shows_tags = !carries_vlans || (now->is_hardware() && stop_stripping_tags(nic.name));
      for (const auto& [endpoint, entrance] : entrances) {
        if (nic.shows_tags && !now->is_backup &&
            std::ranges::count(host_.nics_under(*entrance), now) > 0)
          keys.insert(XdpFilter::key_for(endpoint, *entrance));
      }
    }
    has_stopped = has_stopped || (keys.empty() && nic.filter.takes_any());
    nic.filter.take(keys);
  }
  return has_stopped;
}

// After a bond had changed members, a late reply may have taught the switch the old one again.
void XdpPort::announce() const {
  std::this_thread::sleep_for(draining_time);
  const Descriptor<::close> sender(socket(AF_PACKET, SOCK_RAW | SOCK_CLOEXEC, 0));
  for (const auto& [endpoint, entrance] : entrances_of(settings_, host_)) {
    if (entrance->addresses.empty()) continue;
    std::array<std::uint8_t, min_frame_room> frame{};
    const std::size_t size =
        write_announcement(frame.data(), entrance->mac, entrance->addresses.front());
    const sockaddr_ll way{.sll_family = AF_PACKET,
                          .sll_ifindex = static_cast<int>(entrance->index)};
    sendto(sender.get(), frame.data(), size, MSG_DONTWAIT, reinterpret_cast<const sockaddr*>(&way),
           sizeof way);
  }
}

void XdpPort::update_report() {
  XdpReport report;
  const auto warn = [&](const std::string& nic, std::string_view text) {
    report.warnings.push_back(fmt::format("NIC {} {}", nic, text));
  };
  if (const Need need = need_of_entrance(settings_, host_); !need.is_met)
    report.warnings.push_back(need.state + "; see `snowgun doctor`");
  for (const Nic& nic : nics_) {
    const Interface* now = host_.numbered(nic.index);
    report.nics.push_back({.name = nic.name,
                           .mode = !nic.filter.runs_in_the_driver()     ? XdpMode::generic
                                   : nic.sockets.front().is_zero_copy() ? XdpMode::zero_copy
                                                                        : XdpMode::copy,
                           .link = now == nullptr   ? LinkState::absent
                                   : !now->has_link ? LinkState::down
                                   : now->is_backup ? LinkState::standby
                                                    : LinkState::up,
                           .queues = nic.sockets.size()});
    for (const XdpSocket& socket : nic.sockets) report.missed += socket.missed();
    if (now == nullptr) continue;
    for (const Need& need : needs_of_queues(*now, settings_.core_count())) {
      if (!need.is_met) warn(nic.name, need.state + "; see `snowgun doctor`");
    }
    if (queues_to_take(*now) > nic.sockets.size())
      warn(nic.name, "has new queues, which use the fallback socket until a restart");
    if (!nic.shows_tags)
      warn(nic.name, "cannot stop stripping VLAN tags, so it uses the fallback socket");
  }
  for (const Interface* nic : nics_of(entrances_of(settings_, host_), host_)) {
    if (std::ranges::count(nics_, nic->index, &Nic::index) == 0)
      warn(nic->name, "is new, and uses the fallback socket until a restart");
  }
  const std::lock_guard lock(mutex_);
  report_ = std::move(report);
}

}  // namespace snowgun
