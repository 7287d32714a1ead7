#include "core/serve/core_link.h"

#include "core/base/check.h"

namespace snowgun {

Lane& CoreLink::add_lane(const StreamSpec& spec, Nanos max_offset, std::uint64_t seed) {
  SNOWGUN_CHECK(lanes_.size() < max_streams && find(spec.wire_name()) == nullptr);
  Lane& lane = *lanes_.emplace_back(std::make_unique<Lane>(spec, gate_, max_offset, seed));
  std::size_t slot = lane.wire_name;
  while (table_[slot % table_.size()].load(std::memory_order_relaxed) != nullptr) ++slot;
  table_[slot % table_.size()].store(&lane, std::memory_order_release);
  return lane;
}

void CoreLink::publish(Lane& lane, Permit permit) noexcept {
  permit.term = gate_.term();
  lane.permit.write(permit);
  version_.store(version() + 1, std::memory_order_release);
}

UnixTime CoreLink::halt() noexcept {
  const UnixTime last_admitted = gate_.halt();
  version_.store(version() + 1, std::memory_order_release);
  return last_admitted;
}

CoreLinks make_core_links(std::size_t count) {
  CoreLinks links(count);
  for (auto& link : links) link = std::make_unique<CoreLink>();
  return links;
}

}  // namespace snowgun
