// Steers a TSC clock toward the wall clock, and decides what to do when either misbehaves.
// BOOTTIME is the referee: it has the wall clock's rate but not its steps, and outlasts TSC resets.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "core/base/times.h"
#include "core/clock/segment.h"

namespace snowgun {

inline constexpr Nanos clock_sample_interval = 100ms;

// Three clocks read at one instant.
struct ClockSample {
  TscTicks tsc{};
  UnixTime wall;
  BootTime boot;
};

enum class OnStep : std::uint8_t { stop, holdover };

struct ClockPolicy {
  Nanos max_offset = 2s;
  OnStep on_step = OnStep::stop;

  bool operator==(const ClockPolicy&) const = default;
};

enum class ClockState : std::uint8_t { following, stepped_back, stepped_forward };

std::string_view name_of(ClockState state) noexcept;

// The steered clock as control's other threads see it.
struct Moment {
  UnixTime now;
  BootTime boot;
  bool trusted = true;
  bool in_holdover = false;
  UnixTime false_time;  // the wall clock, while it has stepped forward
};

// What a host's past says of the time, so that a restart does not make a wrong wall clock right.
struct ClockBounds {
  UnixTime ceiling;  // nothing is issued until the clock has passed it
  Nanos patience{};  // a wall clock further behind it than this is wrong
  UnixTime last_trusted;
  std::optional<BootTime> trusted_at;  // when that was, if the machine has not been rebooted since
  UnixTime latest = UnixTime::max();   // otherwise: a later wall clock is still on a false time
};

struct ClockReport {
  ClockState state = ClockState::following;
  bool trusted = true;
  Nanos offset{};  // wall clock minus steered clock
  double slew = 0;
  double tsc_hz = 0;
  std::uint64_t tsc_faults = 0;
};

class ClockDiscipline {
 public:
  // Calibrates from two samples some milliseconds apart, and starts at the wall clock if that is
  // within the bounds.
  ClockDiscipline(const ClockPolicy& policy, const ClockSample& first, const ClockSample& second,
                  const ClockBounds& bounds = {});

  void on_sample(const ClockSample& sample) noexcept;

  // The operator vouches for the wall clock.
  void accept(const ClockSample& sample) noexcept;

  [[nodiscard]] const ClockSegment& segment() const noexcept { return segment_; }
  [[nodiscard]] Moment moment_at(BootTime boot) const noexcept;
  [[nodiscard]] ClockReport report() const noexcept;

 private:
  void advance_to(const ClockSample& sample) noexcept;
  void judge_wall_clock() noexcept;
  void judge_by_bounds(const ClockBounds& bounds) noexcept;
  void set_to(UnixTime time) noexcept;
  void start_segment() noexcept;
  [[nodiscard]] double ns_per_tick() const noexcept { return weighted_ns_ / weighted_ticks_; }

  ClockPolicy policy_;
  ClockSample last_;
  UnixTime steered_;                   // at the last sample
  UnixTime stopped_at_;                // where the steered clock stood when it lost our trust
  std::optional<ClockBounds> bounds_;  // until the first id could have been issued
  ClockState state_ = ClockState::following;
  ClockSegment segment_;
  double weighted_ns_;
  double weighted_ticks_;
  double suspect_ns_per_tick_ = 0;  // the last interval's rate, if it was taken for a fault
  double slew_ = 0;
  std::uint64_t tsc_faults_ = 0;
};

}  // namespace snowgun
