// The parts of `identify` (docs/protocol.md), by which a client checks that its servers belong
// together. A request's argument names the part.
#pragma once

#include <cstdint>

namespace snowgun {

// Names a store, and so the hosts that share it.
enum class ClusterId : std::uint64_t { none = 0 };

// Every cluster id is at least this, so that one can itself be the number of a part.
inline constexpr std::uint64_t least_cluster_id = std::uint64_t{1} << 33;

namespace identify_part {

// Value: the cluster id. Count: changes with each advance or recovery. Step: the fingerprint.
inline constexpr std::uint64_t cluster = 0;

// The parts from 1 give the server's pool: all that it may issue. On a Snowflake stream each is an
// interval of workers. A counter has these two.
inline constexpr std::uint64_t counter_start_and_step = 1;
inline constexpr std::uint64_t counter_max = 2;

// Value: changes whenever the pool does. Count: how many parts the pool has.
inline constexpr std::uint64_t pool_summary = std::uint64_t{1} << 32;

// Count: 1 if the server's cluster is `other`, has taken it over or is handing over to it; else 0.
constexpr std::uint64_t link_to(ClusterId other) noexcept {
  return static_cast<std::uint64_t>(other);
}

}  // namespace identify_part
}  // namespace snowgun
