#include "dataplane/frames/frame.h"

#include <algorithm>

namespace snowgun {

PortAddresses::PortAddresses(const MacAddress& mac, std::vector<Endpoint> endpoints,
                             bool offloads_checksums)
    : mac_(mac), offloads_checksums_(offloads_checksums), endpoints_(std::move(endpoints)) {
  const auto first =
      std::ranges::find_if(endpoints_, [](const Endpoint& each) { return each.address.is_v4(); });
  if (first == endpoints_.end()) return;
  first_v4_address_ = load<std::uint32_t>(first->address.v4());
  first_v4_port_ = __builtin_bswap16(first->port);
}

bool PortAddresses::serves(const IpAddress& address, std::uint16_t port) const noexcept {
  return std::ranges::find(endpoints_, Endpoint{address, port}) != endpoints_.end();
}

bool PortAddresses::owns(const IpAddress& address) const noexcept {
  return std::ranges::find(endpoints_, address, &Endpoint::address) != endpoints_.end();
}

}  // namespace snowgun
