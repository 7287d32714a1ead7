// What a session has learnt of one server: its round trip, and how long to avoid it.
#pragma once

#include <snowgun/session.h>

#include "core/base/random.h"
#include "core/base/times.h"
#include "core/protocol/wire.h"

namespace snowgun {

struct ServerHealth {
  std::optional<Status> status;  // of its last answer; none if it has been silent since
  int error = 0;                 // the errno that explains the silence, if any does
  int failures = 0;              // in a row
  TimePoint tried_at;
  TimePoint avoid_until;
  Nanos round_trip{};
  Nanos deviation = 2ms;
  std::uint32_t max_batch = 65536;
  std::size_t flow = 0;

  // TCP's estimator (RFC 6298). Every attempt has its own tag, so no sample is ambiguous.
  void measure(Nanos sample) noexcept {
    const bool first = round_trip == 0ns;
    deviation = first ? sample / 2 : (3 * deviation + abs(sample - round_trip)) / 4;
    round_trip = std::max(first ? sample : (7 * round_trip + sample) / 8, 1ns);
  }

  // How long to wait for its answer before also asking elsewhere.
  [[nodiscard]] Nanos patience() const noexcept {
    return std::clamp<Nanos>(round_trip + 4 * deviation, 1ms, 500ms);
  }

  void fail(TimePoint now, Random& random) noexcept {
    const Nanos longest = std::min<Nanos>(1ms * (1 << std::min(failures, 10)), 1s);
    failures = std::min(failures + 1, 1000);
    avoid_until = now + random.between(longest / 2, longest);
  }
};

}  // namespace snowgun
