// A client's options, checked, and how its engine works.
#pragma once

#include <snowgun/session.h>

#include "core/base/errors.h"
#include "core/base/text.h"
#include "core/base/times.h"

namespace snowgun {

inline constexpr TimePoint long_ago{-24h};
inline constexpr TimePoint never = TimePoint::max();
inline constexpr std::uint32_t most_min_held = 1'000'000;

// Who takes ids from the caches, which decides how the engine learns that they have gone.
enum class Takers : std::uint8_t {
  session,     // one thread, which may not allocate
  gateway,     // the engine's own thread
  threads,     // any, which stop now and then to do the engine's work
  background,  // any, while a thread looks at what they have taken
};

struct Settings : ClientOptions {
  // Throws ConfigError.
  Settings(const ClientOptions& options, Takers who) : ClientOptions(options), takers(who) {
    constexpr unsigned max_flows = 64;
    if (flows < 1 || flows > max_flows) throw ConfigError("flows must be 1 to {}", max_flows);
    if (max_age < 1ms || max_age > 24h) throw ConfigError("max_age must be 1ms to 1d");
    if (deadline <= 0ns || deadline > 24h)
      throw ConfigError("the deadline must be above 0, and at most 1d");
    set_cushion(0ns);
  }

  // Zero gives the default. Throws ConfigError if ids would grow too old while they were held.
  void set_cushion(Nanos wanted) {
    if (wanted < 0ns || wanted > max_age / 2) {
      throw ConfigError("the cushion must be above 0, and at most half of max_age, which is {}",
                        format_duration(max_age));
    }
    cushion = wanted > 0ns ? wanted : std::min<Nanos>(max_age / 4, 250ms);
  }

  [[nodiscard]] bool may_allocate() const noexcept { return takers != Takers::session; }

  Takers takers;
  Nanos cushion{};
};

}  // namespace snowgun
