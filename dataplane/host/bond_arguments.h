// A bond as dataplane.eal describes it, in the value of a --vdev.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/serve/dataplane_settings.h"

namespace snowgun {

// Whether a --vdev's value is a bond's.
bool is_bond(std::string_view virtual_device);

// A member is given by its port's name or number.
struct BondArguments {
  std::string name;
  std::vector<std::string> members;
  std::vector<std::string> primaries;  // DPDK takes at most one
  std::vector<std::string> others;     // as "mode=4"

  // The first fault that it has on any host, given the devices beside it; empty if none is found.
  [[nodiscard]] std::string flaw(const std::vector<std::string>& devices) const;
};

std::vector<BondArguments> bonds_in(const DataplaneSettings& settings);

}  // namespace snowgun
