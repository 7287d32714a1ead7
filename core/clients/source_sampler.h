// A core's sample of who is sending datagrams, for control to collect. The fuller its ring, the
// fewer it takes and the more each one stands for. So a trickle is counted exactly, and a flood
// costs a few hundred samples however large it is.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>

#include "core/base/random.h"
#include "core/protocol/burst.h"
#include "core/protocol/key_ring.h"
#include "core/sync/ring.h"

namespace snowgun {

struct SourceSample {
  IpAddress source;
  std::uint32_t datagrams = 0;  // that it stands for
  DropReason dropped = DropReason::none;
  bool lacks_key = false;  // it was answered unsigned, by a host that has keys
};

class SourceSampler {
 public:
  static constexpr std::size_t capacity = 512;

  // For the core, once the burst has been served. Only frames that `arrived` as datagrams count.
  void note(const Burst& burst, Members arrived, bool keyed) noexcept {
    // Each 16 samples in the ring halve the chance of the next.
    const std::size_t halvings = (capacity - samples_.room()) / 16;
    const std::uint64_t bits = random_.next();
    if ((bits & ((std::uint64_t{1} << halvings) - 1)) >= burst.size || halvings == capacity / 16)
        [[likely]]
      return;
    const std::size_t chosen = scale_below(bits, burst.size);
    if (!arrived.has(chosen)) return;
    samples_.push({burst.source(chosen),
                   std::max(1U << halvings, static_cast<std::uint32_t>(burst.size)),
                   burst.dropped(chosen),
                   keyed && burst.live.has(chosen) && burst.key_slots[chosen] == no_key});
  }

  // For one thread of control.
  std::optional<SourceSample> pop() noexcept { return samples_.pop(); }

 private:
  Random random_{0};
  Ring<SourceSample> samples_{capacity};
};

}  // namespace snowgun
