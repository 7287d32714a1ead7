// Simulated time, the one source of chance, and the tally of what was done to the cluster.
#pragma once

#include <fmt/core.h>

#include <array>
#include <functional>
#include <map>
#include <stdexcept>

#include "core/base/random.h"
#include "core/base/times.h"

namespace snowgun::simulation {

// Those up to `restore` strike at random times; the others strike a step as it happens.
enum class Fault : std::uint8_t {
  crash,
  clean_stop,
  freeze,
  partition,
  drift,
  clock_step,
  clock_leap,
  clock_accept,
  tsc_fault,
  revocation,
  restore,
  lost_write,
  late_write,
  applied_but_failed,
  lying_keepalive,
  disk_failure,
  late_permits,
};
inline constexpr std::array<const char*, 17> fault_names{
    "crashes",          "clean stops",
    "freezes",          "partitions",
    "drifts",           "clock steps",
    "clock leaps",      "clock accepts",
    "TSC faults",       "revocations",
    "restores",         "lost writes",
    "late writes",      "applied but failed writes",
    "lying keepalives", "disk failures",
    "late permits"};
using FaultCounts = std::array<std::uint64_t, fault_names.size()>;

// A safeguard to break, from outside the production code, to show that the checks can fail.
enum class Sabotage : std::uint8_t {
  none,
  ignore_ceiling,
  ignore_floor,
  blind_write,
  lower_too_far,
  ignore_halt,
};
inline constexpr std::array<const char*, 6> sabotage_names{
    "none", "ignore-ceiling", "ignore-floor", "blind-write", "lower-too-far", "ignore-halt"};

// A broken promise.
struct Violation : std::logic_error {
  using std::logic_error::logic_error;
};

class World {
 public:
  World(std::uint64_t seed, Sabotage broken, bool tracing)
      : random(seed), sabotage(broken), tracing_(tracing) {
    // Each run leaves some faults out, so that rare ones are not always drowned by the others.
    for (std::uint64_t& odds : odds_)
      odds = random.one_in(3) ? 0 : std::uint64_t{8} << random.below(4);
  }

  void after(Nanos delay, std::function<void()> event) {
    events_.emplace(now_ + delay, std::move(event));
  }

  void run_for(Nanos span) {
    const Nanos end = now_ + span;
    while (!events_.empty() && events_.begin()->first <= end) {
      auto event = events_.extract(events_.begin());
      now_ = event.key();
      event.mapped()();
    }
    now_ = end;
  }

  // Whether the fault happens at this opportunity.
  bool strikes(Fault fault) {
    const auto index = static_cast<std::size_t>(fault);
    if (calm || odds_[index] == 0 || !random.one_in(odds_[index])) return false;
    ++faults[index];
    trace("fault: {}", fault_names[index]);
    return true;
  }

  template <class... Args>
  void trace(fmt::format_string<Args...> format, Args&&... args) const {
    if (tracing_)
      fmt::print("{:10.6f} {}\n", to_seconds(now_),
                 fmt::format(format, std::forward<Args>(args)...));
  }

  Nanos up_to(Nanos most) { return random.between(0ns, most); }
  [[nodiscard]] Nanos now() const { return now_; }
  [[nodiscard]] BootTime boot() const { return BootTime(now_ + 1h); }
  [[nodiscard]] UnixTime true_time() const { return UnixTime(1'800'000'000s) + now_; }

  Random random;
  const Sabotage sabotage;
  bool calm = false;
  FaultCounts faults{};

 private:
  bool tracing_;
  Nanos now_{};
  FaultCounts odds_{};
  std::multimap<Nanos, std::function<void()>> events_;  // those of one instant keep their order
};

}  // namespace snowgun::simulation
