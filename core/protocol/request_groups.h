// The requests of a burst, checked, in order, and in groups. A group is a row of *like* requests:
// they came under one key and differ in nothing but their tags, so one look at their client and
// their stream serves them all.
#pragma once

#include <array>
#include <span>

#include "core/base/vectors.h"
#include "core/protocol/datagram.h"
#include "core/protocol/wire.h"

namespace snowgun {

// Each points to a message.
using LikeRequests = std::span<std::uint8_t* const>;

class RequestGroups {
 public:
  explicit RequestGroups(Vectors vectors) noexcept : vectors_(vectors) {}

  // Takes in each live datagram, or drops it whole. If `keyed`, their signatures have been
  // checked.
  template <bool keyed>
  void gather(Burst burst) noexcept;

  [[nodiscard]] std::size_t size() const noexcept { return group_count_; }
  [[nodiscard]] LikeRequests operator[](std::size_t group) const noexcept {
    return {requests_.data() + starts_[group], requests_.data() + starts_[group + 1]};
  }
  // Only after a keyed gather.
  [[nodiscard]] KeySlot key_slot(std::size_t group) const noexcept { return key_slots_[group]; }

 private:
  static constexpr std::size_t max_requests = max_burst * max_messages;
  // The first group may be empty, and so may one for each dropped datagram and each change of key.
  static constexpr std::size_t max_groups = max_requests + 2 * max_burst + 1;

  template <bool keyed>
  class Filler;

  Vectors vectors_;
  std::size_t group_count_ = 0;
  std::array<std::uint8_t*, max_requests> requests_{};
  std::array<std::size_t, max_groups + 1> starts_{};  // of each group, and then the end
  std::array<KeySlot, max_groups> key_slots_{};
};

}  // namespace snowgun
