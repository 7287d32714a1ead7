// The requests of a burst, checked, in order, and in groups. A group is a row of *like* requests:
// they differ in nothing but their tags, so one look at their stream serves them all.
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

  // Takes in each live datagram, or drops it whole. Each ends in `trailer` bytes that are not
  // messages.
  void gather(Burst burst, std::size_t trailer) noexcept;

  [[nodiscard]] std::size_t size() const noexcept { return group_count_; }
  [[nodiscard]] LikeRequests operator[](std::size_t group) const noexcept {
    return {requests_.data() + starts_[group], requests_.data() + starts_[group + 1]};
  }

 private:
  static constexpr std::size_t max_requests = max_burst * max_messages;
  // The first group may be empty, and so may one for each dropped datagram.
  static constexpr std::size_t max_groups = max_requests + max_burst + 1;

  class Filler;

  Vectors vectors_;
  std::size_t group_count_ = 0;
  std::array<std::uint8_t*, max_requests> requests_{};
  std::array<std::size_t, max_groups + 1> starts_{};  // of each group, and then the end
};

}  // namespace snowgun
