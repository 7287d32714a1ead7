#include "control/services/clock_service.h"

#include <tuple>
#include <utility>

#include "control/os/ticker.h"

namespace snowgun {
namespace {

ClockDiscipline calibrate(const ClockPolicy& policy, const ClockBounds& bounds, ReadTsc read_tsc) {
  const ClockSample first = sample_clocks(read_tsc);
  std::this_thread::sleep_for(20ms);
  return {policy, first, sample_clocks(read_tsc), bounds};
}

}  // namespace

ClockService::ClockService(const ClockPolicy& policy, const ClockBounds& bounds, ReadTsc read_tsc,
                           const CoreLinks& links)
    : read_tsc_(read_tsc), links_(links), discipline_(calibrate(policy, bounds, read_tsc)) {
  publish();
  sampled_at_ = boot_now();
  thread_ = start_ticker("clock", clock_sample_interval, [this] { sample(); });
}

void ClockService::sample() {
  heartbeat_.beat(longest_gap);
  const auto standing = [this] {
    return std::tuple(discipline_.segment().breaks, discipline_.segment().trusted,
                      discipline_.report().state);
  };
  {
    const std::lock_guard lock(mutex_);
    const auto before = standing();
    const ClockSample latest = sample_clocks(read_tsc_);
    discipline_.on_sample(latest);
    publish();
    const Nanos gap = latest.boot - std::exchange(sampled_at_, latest.boot);
    if (standing() == before && gap < 2 * clock_sample_interval) return;
  }
  const std::lock_guard lock(listener_mutex_);
  if (listener_) listener_();
}

void ClockService::on_change(std::function<void()> listener) {
  const std::lock_guard lock(listener_mutex_);
  listener_ = std::move(listener);
}

void ClockService::publish() {
  for (const auto& link : links_) link->clock.write(discipline_.segment());
  const std::lock_guard lock(copy_mutex_);
  copy_ = discipline_;
}

Moment ClockService::moment() const {
  const std::lock_guard lock(copy_mutex_);
  return copy_.moment_at(boot_now());
}

ClockReport ClockService::report() const {
  const std::lock_guard lock(copy_mutex_);
  return copy_.report();
}

void ClockService::accept() {
  const std::lock_guard lock(mutex_);
  discipline_.accept(sample_clocks(read_tsc_));
  publish();
}

}  // namespace snowgun
