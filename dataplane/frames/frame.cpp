#include "dataplane/frames/frame.h"

#include <algorithm>

namespace snowgun {

PortAddresses::PortAddresses(const MacAddress& mac, std::vector<Endpoint> endpoints)
    : mac_(mac), endpoints_(std::move(endpoints)) {
  for (const auto& [address, port] : endpoints_) {
    if (address.is_v4()) {
      v4_.all.push_back(load<std::uint32_t>(address.v4()) | std::uint64_t{swap16(port)} << 32);
    } else {
      v6_.all.emplace_back(load<Uint128>(address.bytes.data()), swap16(port));
    }
  }
  if (!v4_.all.empty()) v4_.first = v4_.all.front();
  if (!v6_.all.empty()) v6_.first = v6_.all.front();
}

bool PortAddresses::owns(const IpAddress& address) const noexcept {
  return std::ranges::find(endpoints_, address, &Endpoint::address) != endpoints_.end();
}

}  // namespace snowgun
