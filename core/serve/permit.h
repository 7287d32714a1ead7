// What control allows one core to issue in one stream.
#pragma once

#include <cstdint>

#include "core/base/times.h"
#include "core/ids/stream.h"
#include "core/protocol/wire.h"

namespace snowgun {

class ServerIdentity;

// Travels with a permit, so that no core shows a new revision before it has dropped the old one's
// ids.
struct Identification {
  const ServerIdentity* server_identity = nullptr;  // none while the host does not know its cluster
  std::uint32_t revision = 0;

  bool operator==(const Identification&) const = default;
};

// The settings of a stream that a reload may change.
struct StreamLimits {
  std::uint32_t max_batch = 0;  // with 0, a lane keeps the limits that it has
  std::uint32_t max_tenants = 0;
  std::uint64_t positions = 0;  // of a counter

  bool operator==(const StreamLimits&) const = default;
};

inline StreamLimits limits_of(const StreamSpec& spec) {
  return spec.match_source([&](const SnowflakeSpec&) { return StreamLimits{spec.max_batch}; },
                           [&](const CounterSpec& counter) {
                             return StreamLimits{spec.max_batch,
                                                 static_cast<std::uint32_t>(counter.max_tenants),
                                                 counter.positions()};
                           });
}

struct Permit {
  // `ok`, or the refusal that the core answers with.
  Status status = Status::no_lease;
  WorkerRange range;
  UnixTime floor;    // only ticks that start after this
  UnixTime ceiling;  // only until this; the store holds a ceiling at least as high
  // The permit is void once the core's term has moved on: see TickGate.
  std::uint32_t term = 0;
  // How often an operator has accepted an earlier clock. Only a change lets a core's ticks go back.
  std::uint32_t resets = 0;
  Identification identification;
  StreamLimits limits;

  bool operator==(const Permit&) const = default;
};

}  // namespace snowgun
