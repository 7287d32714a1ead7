#include "control/services/clock_service.h"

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
  thread_ = start_ticker("clock", clock_sample_interval, [this] {
    const std::lock_guard lock(mutex_);
    discipline_.on_sample(sample_clocks(read_tsc_));
    publish();
  });
}

void ClockService::publish() {
  for (const auto& link : links_) link->clock.write(discipline_.segment());
}

Moment ClockService::moment() const {
  const std::lock_guard lock(mutex_);
  return discipline_.moment_at(boot_now());
}

ClockReport ClockService::report() const {
  const std::lock_guard lock(mutex_);
  return discipline_.report();
}

void ClockService::accept() {
  const std::lock_guard lock(mutex_);
  discipline_.accept(sample_clocks(read_tsc_));
  publish();
}

}  // namespace snowgun
