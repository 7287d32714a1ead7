// What control allows one core to issue in one stream.
#pragma once

#include <cstdint>

#include "core/base/times.h"
#include "core/ids/workers.h"
#include "core/protocol/wire.h"

namespace snowgun {

class Credentials;

// Travels with a permit, so that no core shows a new era before it has dropped the old one's ids.
struct Identification {
  const Credentials* credentials = nullptr;  // none while the host does not know its cluster
  std::uint32_t era = 0;

  bool operator==(const Identification&) const = default;
};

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

  bool operator==(const Permit&) const = default;
};

}  // namespace snowgun
