// One stream on one core: the state that the core issues from, its statistics, and its permit.
#pragma once

#include <array>
#include <cstdint>

#include "core/counter/counter_lane.h"
#include "core/issuer.h"
#include "core/permit.h"
#include "core/published.h"
#include "core/stream.h"

namespace snowgun {

struct alignas(cache_line) Lane {
  Lane(const StreamSpec& spec, Nanos max_offset, std::uint64_t seed)
      : wire_name(spec.wire_name()),
        max_batch(spec.max_batch),
        counter(spec.is_snowflake() ? nullptr : std::make_unique<CounterLane>(spec, seed)),
        issuer(spec.layout, max_offset, seed),
        description(spec.description()) {}

  // Written by the core. What an ordinary request touches comes first.
  const std::uint32_t wire_name;
  const std::uint32_t max_batch;
  std::uint64_t seen_version = 0;              // the link's version when the permit was last read
  const std::unique_ptr<CounterLane> counter;  // with one, the issuer is idle
  Issuer issuer;
  Tally ids;
  std::array<Tally, status_names.size()> replies;
  const Grant description;

  // Written by control.
  alignas(cache_line) Published<Permit> permit;
};

}  // namespace snowgun
