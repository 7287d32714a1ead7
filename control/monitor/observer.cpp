#include "control/monitor/observer.h"

#include <algorithm>

namespace snowgun {
namespace {

// Counted in updates, not in time, so that a freeze of the whole process is not blamed on a core.
constexpr int updates_to_stall = 4;
constexpr Nanos longest_update = 5s;

// Of a Lane or an Account.
Traffic read_traffic(const auto& tallies) {
  Traffic traffic{.ids = tallies.ids.get()};
  std::ranges::transform(tallies.replies, traffic.replies.begin(), &Tally::get);
  return traffic;
}

LaneSnapshot lane_snapshot(const Lane& lane) {
  LaneSnapshot snapshot{read_traffic(lane)};
  if (lane.has_counter()) snapshot.shortage = static_cast<Status>(lane.counter().shortage.get());
  return snapshot;
}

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
      trends_(boot_now()),
      sources_(boot_now()),
      room_(config_->store, config_->lease) {}

Snapshot Observer::update() {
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
    for (std::size_t left = SourceSampler::capacity; left > 0; --left) {
      const auto sample = links_[core]->sources.pop();
      if (!sample) break;
      sources_.add(*sample);
    }
  }
  update_stalls();
  sources_.rank(boot_now());
  Snapshot snapshot = read_counts();
  trends_.update(snapshot);
  trends_.add_to(snapshot);
  return snapshot;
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

Snapshot Observer::snapshot() const {
  const std::lock_guard lock(mutex_);
  Snapshot snapshot = read_counts();
  trends_.add_to(snapshot);
  return snapshot;
}

Snapshot Observer::read_counts() const {
  Snapshot snapshot{.config = config_,
                    .keeper = leases_.report(),
                    .moment = clock_.moment(),
                    .clock = clock_.report(),
                    .driver = dataplane_.driver,
                    .has_real_tsc = has_real_tsc_,
                    .draining = links_.front()->draining(),
                    .port = port_,
                    .xdp = dataplane_.xdp_report(),
                    .store_room = room_.outlook(),
                    .log_lines_dropped = log_lines_dropped(),
                    .stalls = stalls_,
                    .requests_by_key = access_.requests_by_key(),
                    .sources = sources_.top()};
  if (const auto stall = heartbeat_.stall()) snapshot.stalls.push_back(*stall);
  // A core counts a request on its lane first, so this order keeps the parts within the whole.
  read_clients(snapshot);
  for (const StreamSpec& spec : config_->streams) {
    const std::uint16_t number = links_.front()->find(spec.wire_name())->number;
    StreamSnapshot& stream = snapshot.streams.emplace_back(
        StreamSnapshot{&spec, &snapshot.keeper->streams.at(spec.name), number});
    for (const auto& link : links_)
      stream.lanes.push_back(lane_snapshot(*link->find(spec.wire_name())));
    for (ClientSnapshot& client : snapshot.clients) {
      if (client.accounts.contains(number)) client.accounts[number].stream = spec.name;
    }
  }
  // In the middle of a reload, the cores may have a stream that our configuration lacks.
  for (ClientSnapshot& client : snapshot.clients) {
    std::erase_if(client.accounts, [](const auto& each) {
      return each.first != Account::no_lane && each.second.stream.empty();
    });
  }
  for (std::size_t core = 0; core < links_.size(); ++core) {
    snapshot.cores.push_back(core_snapshot(core, snapshot.clock.tsc_hz));
    snapshot.unsigned_requests += links_[core]->stats.keyed_requests[no_key].get();
  }
  return snapshot;
}

void Observer::read_clients(Snapshot& snapshot) const {
  std::unordered_map<std::uint32_t, std::size_t> places;
  for (const ClientSpec& spec : config_->access.clients) {
    const std::uint32_t number = access_.number_of(spec.name);
    places[number] = snapshot.clients.size();
    snapshot.clients.push_back({&spec, number});
  }
  if (places.empty()) return;
  for (const auto& link : links_) {
    for (const Account& account : link->accounts()->all()) {
      const auto place = places.find(account.client);
      if (place == places.end()) continue;
      Traffic traffic = read_traffic(account);
      traffic.limited = std::min(account.limited.get(), traffic.count_of(Status::busy));
      snapshot.clients[place->second].accounts[account.lane] += traffic;
    }
  }
}

CoreSnapshot Observer::core_snapshot(std::size_t core, double tsc_hz) const {
  const CoreStats& stats = links_[core]->stats;
  CoreSnapshot snapshot{
      .busy_seconds = static_cast<double>(stats.busy_ticks.get()) / tsc_hz,
      .longest_pass_seconds = static_cast<double>(stats.longest_pass_ticks.get()) / tsc_hz,
      .stalled = progress_[core].updates_without == updates_to_stall};
  auto& strays = snapshot.strays.replies;
  strays[static_cast<std::size_t>(Status::unknown_stream)] = stats.unknown_stream.get();
  strays[static_cast<std::size_t>(Status::bad_version)] = stats.bad_version.get();
  std::ranges::transform(stats.drops, snapshot.drops.begin(), &Tally::get);
  snapshot.fallback_datagrams = stats.fallback_datagrams.get();
  snapshot.datagrams = stats.datagrams.get() + snapshot.fallback_datagrams;
  return snapshot;
}

}  // namespace snowgun
