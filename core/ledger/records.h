// The records that hosts keep in a store, and their JSON (docs/storage.md).
#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/times.h"
#include "core/ids/stream.h"
#include "core/ids/workers.h"

namespace snowgun {

inline constexpr int record_format = 1;

// One for the namespace. Every write of a host is conditional on it.
struct Meta {
  std::uint64_t generation = 1;
  bool rolled_back = false;
  std::string noticed_by;     // the name of the host that last marked it so
  UnixTime floor;             // a ceiling for every worker of every stream, set by recovery
  std::uint64_t skipped = 0;  // the sum of all recoveries' margins, which every counter has skipped
};

// One stretch of a host's life under one lease, keyed by a random token. Its ceiling covers every
// range that it holds, so a renewal is one small write. Once closed, it never changes.
struct Tenure {
  std::string host;  // the random id in the host's state directory
  std::string name;  // for people
  std::uint64_t commits = 0;
  UnixTime ceiling;
  UnixTime clock;  // the host's time at its last write, or zero if it did not trust it
  bool open = true;
};

// The ceiling of these workers is the greater of this one, inherited, and their owner's.
struct Holding {
  WorkerRange range;
  UnixTime ceiling;
  std::string owner;  // a tenure's token, or empty
};

struct StreamRecord {
  StreamIdentity identity;
  std::uint64_t claims = 0;
  UnixTime floor;                 // a ceiling for every worker, set by `advance`
  std::vector<Holding> holdings;  // in order; a worker in none has never been used
  std::uint64_t tenants = 0;      // how many have counters
  std::uint64_t advances = 0;     // of its counters; a change makes hosts drop their blocks
  // Entries of HostMemory::counters, from other stores, that an operator has advanced it past.
  std::set<std::string> adopted;
};

// A recovery changes only the Meta, however many counters there are. Each catches up on next use.
struct CounterRecord {
  std::uint64_t next = 0;     // the first position that nobody has reserved
  std::uint64_t skipped = 0;  // the Meta's, when this was written

  [[nodiscard]] std::uint64_t next_in(const Meta& meta) const noexcept {
    const std::uint64_t margin = meta.skipped - std::min(skipped, meta.skipped);
    return next + std::min(margin, UINT64_MAX - next);
  }
};

// What a host keeps in its own state directory, whichever store it uses.
struct HostMemory {
  std::string host;
  std::string store;  // which store the next three fields are about
  std::string token;
  std::uint64_t generation = 0;
  std::uint64_t commits = 0;
  UnixTime ceiling;           // the host has issued nothing later
  std::int64_t lease_ms = 0;  // under which that ceiling was set
  // Where each counter stream was last served from: the store, a space, and this host's id in it.
  std::map<std::string, std::string> counters;

  bool operator==(const HostMemory&) const = default;
};

template <class Record>
std::string encode(const Record& record);

// Throws Error, naming `where`, if the text is damaged or of a later format.
template <class Record>
Record decode(std::string_view text, std::string_view where);

}  // namespace snowgun
