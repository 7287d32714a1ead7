#include "control/monitor/observer.h"

#include <algorithm>

namespace snowgun {
namespace {

// Counted in updates, not in time, so that a freeze of the whole process is not blamed on a core.
constexpr int updates_to_stall = 4;
constexpr Nanos usage_window = 2s;
constexpr Nanos longest_update = 5s;

}  // namespace

Observer::Observer(std::shared_ptr<const Config> config, const CoreLinks& links,
                   const ClockService& clock, const LeaseService& leases,
                   const AccessService& access, DataplaneView dataplane, bool has_real_tsc)
    : links_(links),
      clock_(clock),
      leases_(leases),
      access_(access),
      dataplane_(std::move(dataplane)),
      has_real_tsc_(has_real_tsc),
      heartbeat_("watch", longest_update),
      config_(std::move(config)),
      port_(dataplane_.watch_port()),
      progress_(links.size()),
      usage_since_(boot_now()) {}

void Observer::update() {
  heartbeat_.beat(longest_update);
  auto port = dataplane_.watch_port();
  const std::lock_guard lock(mutex_);
  port_ = std::move(port);
  for (std::size_t core = 0; core < links_.size(); ++core) {
    Progress& progress = progress_[core];
    const std::uint64_t passes = links_[core]->stats.passes.get();
    progress = {passes, passes == progress.passes
                            ? std::min(progress.updates_without + 1, updates_to_stall)
                            : 0};
  }
  update_stalls();
  update_usage();
}

// A stall must be seen twice, since every thread looks late just after a freeze of the process.
void Observer::update_stalls() {
  const std::vector<Stall> before = std::exchange(suspected_, {});
  stalls_.clear();
  for (const Heartbeat* each : {&clock_.heartbeat(), &leases_.heartbeat()}) {
    const auto stall = each->stall();
    if (!stall) continue;
    suspected_.push_back(*stall);
    if (std::ranges::count(before, stall->thread, &Stall::thread) > 0) stalls_.push_back(*stall);
  }
}

void Observer::set_config(std::shared_ptr<const Config> config) {
  const std::lock_guard lock(mutex_);
  config_ = std::move(config);
}

void Observer::update_usage() {
  const Nanos elapsed = boot_now() - usage_since_;
  if (elapsed < usage_window) return;
  usage_since_ += elapsed;
  for (const StreamSpec& spec : config_->streams) {
    const double rate = spec.match_source(
        [](const SnowflakeSpec& ids) { return ids.layout.ids_per_second(ids.workers_per_core); },
        [](const CounterSpec&) { return 0.0; });
    if (rate == 0) continue;  // it has no limit to measure against
    const double capacity = rate * to_seconds(elapsed);
    for (const auto& link : links_) {
      const Lane* lane = link->find(spec.wire_name());
      Usage& usage = usage_[lane];
      const std::uint64_t ids = lane->ids.get();
      usage = {ids, static_cast<double>(ids - usage.ids) / capacity};
    }
  }
}

Snapshot Observer::snapshot() const {
  const std::lock_guard lock(mutex_);
  Snapshot snapshot{.config = config_,
                    .keeper = leases_.report(),
                    .moment = clock_.moment(),
                    .clock = clock_.report(),
                    .driver = dataplane_.driver,
                    .has_real_tsc = has_real_tsc_,
                    .draining = links_.front()->draining(),
                    .port = port_,
                    .log_lines_dropped = log_lines_dropped(),
                    .stalls = stalls_,
                    .requests_by_key = access_.requests_by_key()};
  if (const auto stall = heartbeat_.stall()) snapshot.stalls.push_back(*stall);
  for (std::size_t core = 0; core < links_.size(); ++core) {
    snapshot.cores.push_back(core_snapshot(core, snapshot.clock.tsc_hz));
  }
  for (const StreamSpec& spec : config_->streams) {
    StreamSnapshot& stream = snapshot.streams.emplace_back(
        StreamSnapshot{&spec, &snapshot.keeper->streams.at(spec.name)});
    for (const auto& link : links_)
      stream.lanes.push_back(lane_snapshot(*link->find(spec.wire_name())));
  }
  return snapshot;
}

CoreSnapshot Observer::core_snapshot(std::size_t core, double tsc_hz) const {
  const CoreStats& stats = links_[core]->stats;
  CoreSnapshot snapshot{
      .datagrams = stats.datagrams.get(),
      .unknown_stream = stats.unknown_stream.get(),
      .bad_version = stats.bad_version.get(),
      .busy_seconds = static_cast<double>(stats.busy_ticks.get()) / tsc_hz,
      .longest_pass_seconds = static_cast<double>(stats.longest_pass_ticks.get()) / tsc_hz,
      .stalled = progress_[core].updates_without == updates_to_stall};
  std::ranges::transform(stats.drops, snapshot.drops.begin(), &Tally::get);
  return snapshot;
}

LaneSnapshot Observer::lane_snapshot(const Lane& lane) const {
  LaneSnapshot snapshot{.ids = lane.ids.get()};
  if (lane.has_counter()) snapshot.shortage = static_cast<Status>(lane.counter().shortage.get());
  std::ranges::transform(lane.replies, snapshot.replies.begin(), &Tally::get);
  if (const auto usage = usage_.find(&lane); usage != usage_.end()) {
    snapshot.capacity_used = usage->second.share;
  }
  return snapshot;
}

}  // namespace snowgun
