#include "core/serve/core_link.h"

#include "core/base/check.h"

namespace snowgun {

Lane& CoreLink::add_lane(const StreamSpec& spec, Nanos max_offset, std::uint64_t seed) {
  SNOWGUN_CHECK(lanes_.size() < max_streams && find(spec.wire_name()) == nullptr);
  Lane& lane = *lanes_.emplace_back(std::make_unique<Lane>(spec, max_offset, seed));
  std::size_t slot = lane.wire_name;
  while (table_[slot % table_.size()].load(std::memory_order_relaxed) != nullptr) ++slot;
  table_[slot % table_.size()].store(&lane, std::memory_order_release);
  return lane;
}

void CoreLink::publish(Lane& lane, Permit permit) noexcept {
  permit.term = term_.load(std::memory_order_relaxed);
  lane.permit.write(permit);
  version_.store(version() + 1, std::memory_order_release);
}

// halt() writes the term and then reads last_issued_; admit() does the reverse. All four accesses
// are sequentially consistent, so either halt() sees the core's tick, or the core sees the new term
// and keeps the ids to itself. That holds for a core that is frozen between any two instructions.
UnixTime CoreLink::halt() noexcept {
  term_.store(term_.load() + 1);
  version_.store(version() + 1, std::memory_order_release);
  return last_issued_.load();
}

bool CoreLink::admit(UnixTime tick_start, std::uint32_t term) noexcept {
  if (term != term_.load()) return false;
  // A permit of a new term shows that control has read the old term's time, so it can be dropped.
  if (tick_start > last_issued_.load(std::memory_order_relaxed) || term != last_issued_term_) {
    last_issued_term_ = term;
    last_issued_.store(tick_start);
  }
  return term == term_.load();
}

CoreLinks make_core_links(std::size_t count) {
  CoreLinks links(count);
  for (auto& link : links) link = std::make_unique<CoreLink>();
  return links;
}

}  // namespace snowgun
