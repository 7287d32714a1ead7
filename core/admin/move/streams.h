// What one host's move between two stores, the source and the destination, has been asked to do,
// and which streams that concerns.
// Invariant of a move: at any time, each worker and each counter is served by one of them at most.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/admin/followers.h"
#include "core/admin/store_life.h"

namespace snowgun {

struct MoveRequest {
  CommandContext host;  // its store is the destination
  std::string name;
  std::vector<StreamSpec> streams;
  std::size_t cores = 1;
  Nanos lease{};
  Nanos max_offset{};
  bool to_files = false;

  StoreChoice source;
  bool from_files = false;
  std::uint64_t seed = 0;  // for any cluster id that must be made
  bool last = false;       // no other host of the old fleet is left
  bool force = false;
  Pause pause;

  // No ceiling that a sound clock has set is later.
  [[nodiscard]] UnixTime latest() const {
    return host.now + std::max<Nanos>(lease, host.host_state.lease_ms * 1ms) + max_offset;
  }
};

struct Move : MoveRequest {
  ClusterId from{};
  ClusterId to{};
  bool has_moved = false;  // the host is the destination's already, and only fetches more
  bool finishes = false;   // nothing will be issued from any source after this step
};

struct MovingStream {
  std::string from_key;
  std::string to_key;
  std::vector<std::string> names;
  StreamRecord stored;               // in the source; empty if a wipe has taken it
  const StreamSpec* spec = nullptr;  // if the host's file names it
  StreamIdentity identity;           // that it has in the destination
  bool is_lost = false;              // by the source, which cannot say what its share of it was

  // `spec`, under the key that it has in that store.
  [[nodiscard]] StreamSpec spec_under(const std::string& key) const;
};

// Throws Error for a stream that cannot be carried over safely.
std::vector<MovingStream> moving_streams(const Ledger& source, const Ledger& destination,
                                         const MoveRequest& request);

// What the host's file allowed when it last served the stream from its file store, as far as known.
WorkerPool earlier_workers(const MovingStream& stream, const HostState& host_state);
CounterSpec earlier_counter(const MovingStream& stream, const HostState& host_state);

}  // namespace snowgun
