// How one of a host's streams stands.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/serve/permit.h"

namespace snowgun {

// A core has been given a range, or has had it taken away.
struct RangeEvent {
  enum class Kind : std::uint8_t { claimed, released };

  Kind kind;
  std::string stream;
  std::size_t core;
  WorkerRange range;
};

struct StreamReport {
  std::vector<Permit> permits;  // one a core
  std::string conflict;         // why what is stored forbids serving it, if it does

  // Snowflake streams.
  std::vector<UnixTime> ceilings;  // one a core; a permit reaches only to the host's mark
  bool lacks_room = false;         // for cover: its free ranges could not replace the covered ones
  bool awaits_room = false;        // it has claimed, and serves once others have given cover back
  bool pool_full = false;
  bool record_full = false;  // the pool has room, but the stream's record can grow no more
  bool confined = false;     // another store has some of the pool
  WorkerPool skipped;        // free, but with ceilings too far ahead to wait for
  std::uint64_t ranges_claimed = 0;
  std::uint64_t ranges_released = 0;

  // Counters and codes.
  double counter_used = 0;  // the share reserved, of the fullest counter that this host has met
  std::uint64_t counter_left = 0;  // of that one, the values that are not reserved
  std::uint64_t counter_growth =
      0;  // how far use has moved it, on any host; an advance does not count
  std::uint64_t tenants = 0;
  std::optional<BootTime> paced_at;  // when a core last had to wait for a counter's pace
  bool rests = false;                // after a recovery, until the hosts have had time to raise it
  bool has_blocks = false;           // the cores have been given blocks
  std::uint64_t reserve = 0;         // of its own counter
  std::optional<Nanos> reserves_last;  // the shortest of those in use, at its rate of late
  std::string tenant_trouble;          // why some tenant's record cannot be read
};

}  // namespace snowgun
