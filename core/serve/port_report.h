// What the dataplane knows of its network port, for control to publish.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/times.h"

namespace snowgun {

enum class LinkState : std::uint8_t {
  up,          // it carries traffic
  standby,     // a bond's member that would, if the active one failed
  down,        // it has no signal
  no_partner,  // it has one, but LACP has not agreed with the switch
  recovering,  // the NIC has had an error, and its driver is mending that
  absent,      // the NIC is not there, or no longer works
};
inline constexpr std::array<std::string_view, 6> link_state_names{
    "up", "standby", "down", "no_partner", "recovering", "absent"};

constexpr std::string_view name_of(LinkState state) noexcept {
  return link_state_names[static_cast<std::size_t>(state)];
}

// A port, or one member of a bond.
struct LinkReport {
  std::string name;
  std::string driver;
  LinkState state = LinkState::down;
  std::uint32_t megabits_per_second = 0;  // 0 if unknown
  bool has_worked = false;                // at any time since the start

  [[nodiscard]] bool works() const noexcept {
    return state == LinkState::up || state == LinkState::standby;
  }
};

// What decides which queue, and so which core, gets a request.
enum class Spread : std::uint8_t { one_queue, udp_ports, addresses, device, none };
inline constexpr std::array<std::string_view, 5> spread_names{"one_queue", "udp_ports", "addresses",
                                                              "device", "none"};

constexpr std::string_view name_of(Spread spread) noexcept {
  return spread_names[static_cast<std::size_t>(spread)];
}

struct PortReport {
  LinkReport link;
  std::string mac;
  std::size_t queues = 0;
  Spread spread = Spread::one_queue;
  std::vector<std::string> offloads;
  bool vlan_refused = false;
  std::size_t unread_queues = 0;  // of the kernel interface behind AF_XDP
  std::string bond_mode;          // empty if it is no bond
  std::vector<LinkReport> members;
  Nanos age{};

  std::uint64_t received = 0;
  std::uint64_t sent = 0;
  std::uint64_t missed = 0;     // dropped by the NIC because a queue was full
  std::uint64_t no_buffer = 0;  // dropped because the pool was empty
  std::uint64_t receive_errors = 0;
  std::uint64_t send_errors = 0;
};

// How a NIC's frames reach the xdp driver, from the quickest way to the slowest.
enum class XdpMode : std::uint8_t { zero_copy, copy, generic };
inline constexpr std::array<std::string_view, 3> xdp_mode_names{"zero_copy", "copy", "generic"};

constexpr std::string_view name_of(XdpMode mode) noexcept {
  return xdp_mode_names[static_cast<std::size_t>(mode)];
}

struct XdpReport {
  struct Nic {
    std::string name;
    XdpMode mode = XdpMode::generic;
    LinkState link = LinkState::down;
    std::size_t queues = 0;  // that have a core
  };

  std::vector<Nic> nics;
  std::vector<std::string> warnings;
  std::uint64_t missed = 0;  // dropped by the kernel because a core had fallen behind
};

}  // namespace snowgun
