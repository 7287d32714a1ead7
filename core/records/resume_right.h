// The right to resume: what a host holds, kept in memory that outlasts its process and nothing
// else. With it, the next process goes on in the same ranges and reserves, store or no store.
// Invariant: it never has more than the host holds. It loses whatever a core is about to be given,
// and whatever a write could give back, before either happens.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/records/host_state.h"
#include "core/serve/block_cache.h"

namespace snowgun {

struct RightHead {
  static constexpr const char* key = "head";

  std::string line;
  std::string host;
  std::string store;
  StoreAddress address;
  ClusterId cluster{};
  std::vector<ClusterId> linked;
  std::uint64_t generation = 0;
  std::uint64_t commits = 0;
  UnixTime floor;  // no id is later than both this and the cores' last ticks
  UnixTime mark;   // nor than this
  UnixTime first_claim;
  bool needs_store = false;  // the host has stopped cleanly, so commands no longer wait for it
  UnknownFields unknown;
};

struct HeldRange {
  WorkerRange range;  // empty for a core that has none
  UnixTime floor;     // inherited
  UnixTime ceiling;
  bool is_unshown = false;  // to a store that has been recovered
  UnknownFields unknown;

  bool operator==(const HeldRange&) const = default;
};

struct StreamRight {
  static std::string key_for(const std::string& name) { return "streams/" + name; }

  std::string key;
  std::uint32_t settings = 0;  // a digest of its names, its identity and its pool
  std::uint32_t revision = 0;
  WorkerPool workers;
  UnixTime floor;
  std::vector<HeldRange> ranges;  // by core
  std::uint64_t advances = 0;
  UnknownFields unknown;

  bool operator==(const StreamRight&) const = default;
};

// How much of a counter has been used lately, in two periods of equal length.
struct RecentUse {
  BootTime first_at;  // when this spell of use began
  BootTime period_began;
  double current = 0;
  double previous = 0;
  UnknownFields unknown;
};

struct ReserveRecord {
  static std::string prefix_for(const std::string& name) { return "reserves/" + name + '/'; }

  std::vector<Block> blocks;  // in order, and above all that the host has used
  RecentUse use;
  UnknownFields unknown;
};

template <class Record>
std::string encode_right(const Record& record);
// Nothing if it is damaged, or has a field that this release does not know and so could not honour.
template <class Record>
std::optional<Record> decode_right(std::string_view text);

}  // namespace snowgun
