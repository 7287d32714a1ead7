// The kernel's network interfaces, and how they are stacked.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "core/protocol/address.h"

namespace snowgun {

struct Interface {
  unsigned index = 0;
  std::string name;
  std::string kind;  // such as "bond" or "vlan"; empty for a NIC
  std::array<std::uint8_t, 6> mac{};
  std::vector<IpAddress> addresses;  // but for those that IPv6 gives every link by itself
  unsigned parent = 0;               // that it was made on, as a VLAN is
  unsigned master = 0;               // its bond or bridge
  unsigned mtu = 0;
  bool is_ethernet = false;
  bool is_backup = false;  // its bond ignores what it receives
  bool has_link = false;
  unsigned xdp_program = 0;  // its id

  // Any other kind gets its frames from the kernel, which has taken their VLAN tags out.
  [[nodiscard]] bool is_hardware() const { return kind.empty(); }
};

// As they are at one moment, in this thread's network namespace.
class Interfaces {
 public:
  // Throws Error.
  Interfaces();

  // Each gives null if there is none. A name may be an alternative one.
  [[nodiscard]] const Interface* named(const std::string& name) const;
  [[nodiscard]] const Interface* numbered(unsigned index) const;
  [[nodiscard]] const Interface* with_address(const IpAddress& address) const;

  // Where its frames arrive whole: itself, unless it is a bond, or a VLAN on hardware.
  [[nodiscard]] std::vector<const Interface*> nics_under(const Interface& interface) const;
  // Itself, and all that get frames through it.
  [[nodiscard]] std::vector<const Interface*> users_of(const Interface& interface) const;

 private:
  std::vector<Interface> all_;
};

}  // namespace snowgun
