// One stream on one core: the state that the core issues from, its statistics, and its permit.
#pragma once

#include <array>
#include <cstdint>

#include "core/ids/stream.h"
#include "core/serve/counter_lane.h"
#include "core/serve/issuer.h"
#include "core/serve/permit.h"
#include "core/serve/published.h"

namespace snowgun {

struct alignas(cache_line) Lane {
  Lane(const StreamSpec& spec, TickGate& gate, Nanos max_offset, std::uint64_t seed)
      : wire_name(spec.wire_name()),
        max_batch(spec.max_batch),
        counter(spec.is_snowflake() ? nullptr : std::make_unique<CounterLane>(spec, seed)),
        issuer(spec.layout, gate, max_offset, seed),
        description(spec.description()) {}

  // The short cut past take(), for the core.
  [[nodiscard]] bool can_cut(std::uint32_t count, UnixTime now) const noexcept {
    return counter ? counter->can_cut(count) : issuer.can_cut(count, now);
  }
  [[gnu::always_inline]] Grant cut(std::uint32_t count, std::size_t requests) noexcept {
    const Grant grant = counter ? counter->cut(count) : issuer.cut(count);
    ids.add(grant.count);
    replies[0].add(requests);
    return grant;
  }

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
