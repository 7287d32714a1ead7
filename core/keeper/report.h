// How this host stands, as the lease keeper sees it.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "core/keeper/clock_vote.h"
#include "core/protocol/identify.h"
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
  std::string tenant_trouble;        // why some tenant's record cannot be read
};

// Values that this host had reserved before a recovery, and others may have issued since.
struct CounterOverlap {
  std::uint64_t first = 0;
  std::uint64_t last = 0;
};

struct KeeperStats {
  std::string error;  // why the last step failed, if it did
  bool out_of_space = false;
  std::optional<BootTime> renewed_at;
  std::optional<BootTime> lost_at;
  Nanos time_renewing{};
  Nanos last_renewal_took{};
  std::uint64_t renewals = 0;
  std::uint64_t failures = 0;
  std::uint64_t leases_lost = 0;
  std::map<std::string, CounterOverlap> overlaps;    // by key
  std::map<std::string, std::uint64_t> raised_past;  // by key: the last value that a recovery lost
};

struct KeeperReport : KeeperStats {
  std::map<std::string, StreamReport> streams;  // under each of their names
  std::set<std::string> unnamed_streams;        // the keys of stored ones that no host serves
  std::string full_disk;  // with a shared store: the error, if the last save found no room
  std::string host;       // the random id in its state directory
  ClusterId cluster{};
  bool moving = false;  // between this store and another
  std::string refusal;  // why this host, alone, will not use the store
  bool rolled_back = false;
  bool at_new_address = false;  // so a rollback may only be an empty store that it is moving to
  std::string noticed_by;       // the host that saw the rollback
  ClockVote vote;
  UnixTime host_floor;
  bool behind_floor = false;  // too far behind it to wait
};

}  // namespace snowgun
