// How this host stands, as the lease keeper sees it.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>

#include "core/host/stream_report.h"
#include "core/keeper/clock_vote.h"
#include "core/protocol/identify.h"

namespace snowgun {

// Values that this host had reserved before a recovery, and others may have issued since.
struct CounterOverlap {
  std::uint64_t first = 0;
  std::uint64_t last = 0;
};

// What the keeper and its duties note as they go.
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
  std::set<std::string> unnamed_streams;             // the keys of stored ones that no host serves
  std::set<std::string> missing_hosts;               // that have not reported in since a recovery
};

struct KeeperReport : KeeperStats {
  std::map<std::string, StreamReport> streams;  // under each of their names
  std::string full_disk;  // with a shared store: the error, if the last save found no room
  std::string host;       // the random id in its state directory
  ClusterId cluster{};
  bool moving = false;  // between this store and another
  std::string refusal;  // why this host, alone, will not use the store
  bool rolled_back = false;
  bool at_new_address = false;  // so a rollback may only be an empty store that it is moving to
  std::string noticed_by;       // the host that saw the rollback
  Nanos cover{};                // that it takes now, where a pool has room
  std::string cover_limit;      // why that is less than `max_outage`, if it is
  std::string right_trouble;    // why a restart could not resume, if it could not
  std::optional<UnixTime> rests_until;  // free ranges, after a recovery
  ClockVote vote;
  UnixTime host_floor;
  bool behind_floor = false;  // too far behind it to wait
};

}  // namespace snowgun
