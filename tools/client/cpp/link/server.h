// A server's round trip and health, as all of a client's streams have found them.
#pragma once

#include <algorithm>

#include "core/base/random.h"
#include "core/protocol/wire.h"
#include "tools/client/cpp/link/settings.h"

namespace snowgun {

// In place of an errno, for a server whose name has no address.
inline constexpr int name_unresolved = -1;

// Even what keeps failing is tried this often.
constexpr Nanos longest_pause(bool call_waits) noexcept { return call_waits ? 50ms : 1000ms; }

// A random pause, which doubles with each failure in a row, up to a second.
struct Backoff {
  void pause(TimePoint now, Random& random) noexcept {
    const Nanos longest = std::min<Nanos>(500us * (1 << failures), 1s);
    until = std::max(until, now + random.between(longest / 2, longest));
  }
  void fail(TimePoint now, Random& random) noexcept {
    failures = std::min(failures + 1, 11);
    pause(now, random);
  }

  int failures = 0;
  TimePoint until = long_ago;
};

struct Server {
  // TCP's estimator (RFC 6298). Every attempt has its own tag, so no sample is ambiguous. A pause
  // of either process can only lengthen one, so a long sample is doubted and a short one believed.
  void measure(Nanos sample) noexcept {
    if (round_trip == 0ns || sample < round_trip / 4) {
      round_trip = std::max(sample, 1ns);
      deviation = sample / 2;
      return;
    }
    sample = std::min(sample, 4 * patience(2s));
    deviation = (3 * deviation + abs(sample - round_trip)) / 4;
    round_trip = std::max((7 * round_trip + sample) / 8, 1ns);
  }

  // How long to wait for its answer before also asking elsewhere. A steady link is never late.
  [[nodiscard]] Nanos patience(Nanos deadline) const noexcept {
    const Nanos margin = std::min<Nanos>({4 * deviation, deadline / 4, 500ms});
    return std::max<Nanos>(round_trip + std::max(margin, round_trip / 4), 1ms);
  }

  // When it may next be sent anything, by any stream.
  [[nodiscard]] TimePoint free_at(bool call_waits) const noexcept {
    return std::min(silence.until, asked_at + longest_pause(call_waits));
  }

  std::string name;
  std::size_t place = 0;  // in the list
  Nanos round_trip{};
  Nanos deviation = 2ms;
  Backoff silence;
  TimePoint drained_until = long_ago;
  TimePoint old_key_until = long_ago;
  TimePoint asked_at = long_ago;
  TimePoint unanswered_since = never;

  int error = 0;  // the errno that explains its silence, if any does
  TimePoint error_at;
  // It is down once it refuses service, or has been silent for a while. One late reply is not
  // enough.
  bool down = false;
  std::optional<Status> refusal;  // why it is down; or else it is silent
  TimePoint failed_at;
  std::uint64_t requests = 0;
  std::uint64_t replies = 0;
};

}  // namespace snowgun
