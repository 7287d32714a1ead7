#include "core/clock/discipline.h"

#include <algorithm>
#include <cmath>

namespace snowgun {
namespace {

constexpr Nanos segment_life = 1s;
constexpr double max_slew = 0.1;

// An offset is aimed to be gone in this long. No shorter than a segment's life, so that a segment
// which is never replaced cannot overshoot.
constexpr Nanos slew_time = segment_life;

// A segment starts this long before its sample, for cores whose TSC reads a little behind.
constexpr Nanos core_skew = 100us;

// The rate is an average over about this long.
constexpr Nanos rate_memory = 60s;

// The TSC may differ from BOOTTIME by this share of an interval, since a time daemon may swing
// BOOTTIME's rate by 8.3%, plus a little for the readings themselves.
constexpr double rate_tolerance = 0.12;
constexpr double reading_error_ns = 200e3;

double as_ns(Nanos span) noexcept { return static_cast<double>(span.count()); }

}  // namespace

std::string_view name_of(ClockState state) noexcept {
  if (state == ClockState::following) return "following";
  return state == ClockState::stepped_back ? "stepped_back" : "stepped_forward";
}

ClockDiscipline::ClockDiscipline(const ClockPolicy& policy, const ClockSample& first,
                                 const ClockSample& second, const ClockBounds& bounds)
    : policy_(policy),
      last_(second),
      steered_(second.wall),
      bounds_(bounds),
      weighted_ns_(std::max(as_ns(second.boot - first.boot), 1.0)),
      weighted_ticks_(std::max(static_cast<double>(second.tsc - first.tsc), 1.0)) {
  judge_by_bounds(bounds);
  start_segment();
}

void ClockDiscipline::on_sample(const ClockSample& sample) noexcept {
  advance_to(sample);
  if (bounds_ && segment_.trusted && steered_ > bounds_->ceiling) bounds_.reset();
  if (bounds_) {
    judge_by_bounds(*bounds_);
  } else {
    judge_wall_clock();
  }
  start_segment();
}

void ClockDiscipline::accept(const ClockSample& sample) noexcept {
  advance_to(sample);
  set_to(sample.wall);
  bounds_.reset();
  state_ = ClockState::following;
  segment_.trusted = true;
  start_segment();
}

void ClockDiscipline::advance_to(const ClockSample& sample) noexcept {
  const Nanos elapsed = std::max(sample.boot - last_.boot, 0ns);
  const double ns = as_ns(elapsed);
  const auto ticks = static_cast<double>(sample.tsc - last_.tsc);

  if (std::abs(ticks * ns_per_tick() - ns) <= ns * rate_tolerance + reading_error_ns) {
    // Cores may have followed the segment to its end, but no further; BOOTTIME covers the rest.
    steered_ = segment_.covers(sample.tsc) ? segment_.at(sample.tsc)
                                           : segment_.base + segment_.span_of(segment_.life_ticks) +
                                                 std::max(elapsed + core_skew - segment_life, 0ns);
    const double kept = std::exp(-ns / as_ns(rate_memory));
    weighted_ns_ = weighted_ns_ * kept + ns;
    weighted_ticks_ = weighted_ticks_ * kept + ticks;
    suspect_ns_per_tick_ = 0;
  } else {
    ++tsc_faults_;
    set_to(steered_ + elapsed);
    // One odd interval is a jump. Two alike are a new frequency, as after a migration.
    const double rate = ticks > 0 ? ns / ticks : 0;
    const bool plausible = rate > 0.01 && rate < 1000;  // 100 GHz to 1 MHz
    if (plausible && std::abs(rate - suspect_ns_per_tick_) < rate / 100) {
      weighted_ns_ = ns;
      weighted_ticks_ = ticks;
    }
    suspect_ns_per_tick_ = rate;
  }
  last_ = sample;
}

void ClockDiscipline::judge_wall_clock() noexcept {
  const Nanos offset = last_.wall - steered_;
  state_ = offset > policy_.max_offset    ? ClockState::stepped_forward
           : offset < -policy_.max_offset ? ClockState::stepped_back
                                          : ClockState::following;
  if (policy_.on_step == OnStep::holdover) return;

  if (segment_.trusted) {
    stopped_at_ = steered_;
  } else if (state_ != ClockState::stepped_forward && last_.wall > stopped_at_) {
    // Nothing was issued since the stop, so the clock can be set instead of slewed.
    set_to(last_.wall);
    state_ = ClockState::following;
  }
  segment_.trusted = state_ == ClockState::following;
}

// Nothing has been issued yet, so the clock may be set to any time that the bounds allow.
void ClockDiscipline::judge_by_bounds(const ClockBounds& bounds) noexcept {
  const UnixTime expected =
      bounds.last_trusted + (bounds.trusted_at ? last_.boot - *bounds.trusted_at : 0ns);
  const bool too_late =
      last_.wall > (bounds.trusted_at ? expected + policy_.max_offset : bounds.latest);
  const UnixTime time = too_late ? expected : last_.wall;
  const bool too_early = time < bounds.ceiling - bounds.patience;
  if (!segment_.trusted || too_late || abs(time - steered_) > policy_.max_offset) set_to(time);
  state_ = too_late    ? ClockState::stepped_forward
           : too_early ? ClockState::stepped_back
                       : ClockState::following;
  // After a reboot there is no telling how long the machine was off, so nothing to hold over from.
  const bool holds_over = policy_.on_step == OnStep::holdover && bounds.trusted_at;
  segment_.trusted = !too_early && (!too_late || holds_over);
}

void ClockDiscipline::set_to(UnixTime time) noexcept {
  steered_ = time;
  ++segment_.breaks;
}

void ClockDiscipline::start_segment() noexcept {
  slew_ = state_ == ClockState::following
              ? std::clamp(as_ns(last_.wall - steered_) / as_ns(slew_time), -max_slew, max_slew)
              : 0;
  const auto ticks_in = [&](Nanos span) {
    return static_cast<std::uint64_t>(as_ns(span) / ns_per_tick());
  };
  segment_.slope = static_cast<std::uint64_t>(
      std::ldexp(ns_per_tick() * (1 + slew_), ClockSegment::slope_fraction_bits));
  segment_.life_ticks = ticks_in(segment_life);
  segment_.base_tsc = TscTicks{static_cast<std::uint64_t>(last_.tsc) - ticks_in(core_skew)};
  segment_.base = steered_ - segment_.span_of(ticks_in(core_skew));
}

Moment ClockDiscipline::moment_at(BootTime boot) const noexcept {
  return {steered_ + (boot - last_.boot), boot, segment_.trusted,
          segment_.trusted && state_ != ClockState::following,
          state_ == ClockState::stepped_forward ? last_.wall : UnixTime{}};
}

ClockReport ClockDiscipline::report() const noexcept {
  return {state_, segment_.trusted, last_.wall - steered_, slew_, 1e9 / ns_per_tick(), tsc_faults_};
}

}  // namespace snowgun
