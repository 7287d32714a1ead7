#include "tests/simulation/parts/host.h"

#include <algorithm>
#include <utility>

#include "core/base/match.h"

namespace snowgun::simulation {

Host::Host(World& world, Checker& checker, SimulatedStore& store, HostPlan plan)
    : file{&store, {}, plan.streams},
      world_(world),
      checker_(checker),
      plan_(std::move(plan)),
      skew_(world.up_to(2 * plan_.most_skew) - plan_.most_skew),
      tsc_per_ns_(1 + static_cast<double>(world.random.below(3000)) / 1000),
      tsc_(world.random.next()) {
  world_.after(world_.up_to(world_.random.one_in(2) ? 1ms : plan_.lease), [this] { start(); });
}

ClockSample Host::read_clocks() {
  const Nanos passed = world_.now() - std::exchange(tsc_read_at_, world_.now());
  tsc_ += static_cast<std::uint64_t>(static_cast<double>(passed.count()) * tsc_per_ns_);
  return {TscTicks{tsc_}, world_.true_time() + skew_ + leap_, world_.boot()};
}

Moment Host::moment() const { return process_->clock.moment_at(world_.boot()); }

void Host::sabotage_start(KeeperSettings& settings, HostFile& loaded) {
  const Sabotage sabotage = world_.sabotage;
  if (sabotage == Sabotage::ignore_host_state && disk_.store != settings.store.name) disk_ = {};
  if (sabotage == Sabotage::ignore_ticks) std::ranges::fill(right.ticks, UnixTime{});
  right.ignores_losses = sabotage == Sabotage::keep_right;
  if (sabotage == Sabotage::ignore_pin) settings.store.pinned = {};
  if (sabotage == Sabotage::forget_move) disk_.successor = disk_.arriving = {};
  if (sabotage == Sabotage::make_any_store) file.store->make();
  if (sabotage == Sabotage::forget_streams || sabotage == Sabotage::ignore_aliases) {
    disk_.streams.clear();
    disk_.dropped_streams.clear();
    disk_.counters.clear();
  }
  if (sabotage != Sabotage::ignore_aliases) return;
  for (StreamSpec& spec : loaded.streams) spec.aliases.clear();
}

void Host::start() {
  if (process_ || held_down_) return;
  if (file.store->is_copy && world_.sabotage != Sabotage::ignore_copy) return;
  world_.trace("host {} starts", plan_.number);
  started_at_ = world_.now();
  KeeperSettings settings{name(),
                          file.store->choice(file.pinned),
                          plan_.lease,
                          plan_.clock.max_offset,
                          world_.random.next(),
                          fmt::format("{} {}", plan_.number, boots_),
                          plan_.sizes,
                          "",
                          file.store->is_local() ? 0ns : plan_.max_outage};
  HostFile loaded = file;
  sabotage_start(settings, loaded);
  // Nothing could tell a host that its clock has leapt while it was off, or before it ever ran.
  if (disk_.clock.boot_id != settings.boot_id) leap_ = {};
  const ClockSample now = read_clocks();
  const ClockSample before{TscTicks{tsc_ - static_cast<std::uint64_t>(20e6 * tsc_per_ns_)},
                           now.wall - 20ms, now.boot - 20ms};
  // The vectors set how many codes are made at once, and a seed must run alike on every processor.
  CoreLinks links = make_core_links(plan_.cores, Vectors::portable);
  HostState state = disk_;
  RightKeeper kept = right.open(settings.store, state, links);
  const bool resumes = kept.found().has_value();
  const ClockBounds bounds =
      clock_bounds(state, settings.boot_id, settings.lease, settings.max_offset);
  process_ = std::make_shared<Process>(
      Process{std::move(links), {plan_.clock, before, now, bounds}, loaded});
  process_->frozen_until.resize(first_core_thread + plan_.cores);
  if (bounds.trusted_at) process_->sure_of_time_at = {};
  process_->first_ceiling = state.ceiling;
  process_->burst_began.resize(plan_.cores);
  process_->keeper.emplace(settings, process_->links, state, std::move(kept));
  if (!resumes && world_.now() >= std::max(cut_off_until_, loaded.store->down_until) &&
      (world_.calm || world_.random.one_in(2)))
    process_->keeper->start_from(loaded.store->read_ledger());
  for (const StreamSpec& spec : loaded.streams) process_->keeper->add_stream(spec);
  for (const auto& link : process_->links) process_->responders.emplace_back(*link);
  checker_.on_restart(plan_.number);
  sample_clock();
  step_keeper();
}

void Host::end_process() {
  world_.trace("host {} ends", plan_.number);
  if (process_ && process_->file.store->is_local()) process_->file.store->end_leases();
  process_.reset();
  world_.after(world_.up_to(world_.random.one_in(2) ? 50ms : 2 * plan_.lease), [this] { start(); });
}

void Host::lose_memory() {
  ++boots_;
  right.records.clear();
}

void Host::on_thread(std::size_t thread, Nanos delay, std::function<void()> event) {
  world_.after(delay, [this, thread, owner = std::weak_ptr(process_), event = std::move(event)] {
    if (owner.expired()) return;
    const Nanos frozen = process_->frozen_until[thread] - world_.now();
    if (frozen > 0ns) return on_thread(thread, frozen, event);
    event();
  });
}

void Host::sample_clock() {
  const ClockSample sample = read_clocks();
  if (moment().trusted && moment().now > process_->first_ceiling + 1s)
    process_->sure_of_time_at = std::min(process_->sure_of_time_at, world_.now());
  process_->clock.on_sample(sample);
  const ClockSegment& segment = process_->clock.segment();
  for (const auto& link : process_->links) link->clock.write(segment);
  checker_.require(!segment.trusted || plan_.clock.on_step == OnStep::holdover ||
                       abs(segment.at(sample.tsc) - sample.wall) <= plan_.clock.max_offset + 1us,
                   "a trusted clock far from the wall clock");
  on_thread(clock_thread, clock_sample_interval, [this] { sample_clock(); });
}

void Host::step_keeper() {
  LeaseKeeper& keeper = *process_->keeper;
  if (auto reply = std::exchange(process_->reply, std::nullopt)) {
    process_->is_calling = false;
    amid_bursts([&] { keeper.on_reply(std::move(*reply), moment()); });
  }
  if (!process_->is_calling) {
    if (keeper.stopped()) return end_process();
    for (const auto& command : std::exchange(process_->commands, {})) command();
  }
  KeeperAction action =
      process_->is_calling ? keeper.action_meanwhile(moment()) : keeper.next_action(moment());
  process_->in_flight =
      !std::holds_alternative<Wait>(action) && !std::holds_alternative<StoreRequest>(action);
  match(
      action, [&](StoreRequest& request) { call_store(std::move(request)); },
      [&](const SaveState& wanted) { save(wanted.host_state); },
      [&](PublishPermits) { publish_permits(); }, [&](Wait wait) { rest_keeper(wait.until); });
}

void Host::call_store(StoreRequest request) {
  const bool reachable = world_.now() >= cut_off_until_;
  process_->is_calling = true;
  if (!process_->file.store->is_local()) rest_keeper(world_.boot() + 100ms);
  process_->file.store->call(
      std::move(request), reachable, [this, owner = std::weak_ptr(process_)](StoreReply reply) {
        if (owner.expired()) return;
        on_thread(keeper_thread, 0ns, [this, reply = std::move(reply)]() mutable {
          process_->reply = std::move(reply);
          if (!process_->in_flight) step_keeper();
        });
      });
}

void Host::save(const HostState& host_state) {
  on_thread(keeper_thread, world_.up_to(1ms), [this, host_state] {
    process_->in_flight = false;
    const bool fails = world_.strikes(Fault::disk_failure);
    if (!fails || world_.random.one_in(2)) disk_ = host_state;
    if (world_.sabotage == Sabotage::forget_reserved) disk_.reserved.clear();
    if (!fails) {
      process_->keeper->on_saved();
    } else if (world_.random.one_in(4)) {
      return end_process();
    } else {
      process_->keeper->on_save_failed("the disk failed", moment());
    }
    step_keeper();
  });
}

// An event apart from the halt that may have come before it. The cores go on in between.
void Host::publish_permits() {
  // Publishing a permit again puts it in the new term.
  if (world_.sabotage == Sabotage::ignore_halt) rewrite_permits([](Permit&) {});
  const Nanos longest = world_.strikes(Fault::late_permits) ? plan_.lease / 2 : Nanos(20us);
  on_thread(keeper_thread, world_.up_to(longest), [this] {
    process_->in_flight = false;
    process_->keeper->publish_permits();
    if (world_.sabotage == Sabotage::ignore_floor)
      rewrite_permits([](Permit& permit) { permit.floor = {}; });
    if (world_.sabotage == Sabotage::ignore_ceiling)
      rewrite_permits([](Permit& permit) { permit.ceiling = end_of_time; });
    step_keeper();
  });
}

// Only the latest nap ends in a step, so a command can cut one short.
void Host::rest_keeper(BootTime until) {
  const Nanos wait =
      std::clamp<Nanos>(until - world_.boot(), 100us, process_->keeper->has_counters() ? 50ms : 1s);
  on_thread(keeper_thread, wait, [this, nap = ++process_->naps] {
    if (nap == process_->naps && !process_->in_flight) step_keeper();
  });
}

void Host::tempt_fate() {
  Random& random = world_.random;
  if (world_.strikes(Fault::partition))
    cut_off_until_ = std::max(cut_off_until_, world_.now() + world_.up_to(2 * plan_.lease));
  if (world_.random.one_in(4) && world_.strikes(Fault::long_partition))
    cut_off_until_ = world_.now() + world_.up_to(plan_.max_outage + 2 * plan_.lease);
  if (!file.store->is_local() && world_.random.one_in(4) && world_.strikes(Fault::outage))
    file.store->down_until = world_.now() + world_.up_to(plan_.max_outage + 2 * plan_.lease);
  if (world_.strikes(Fault::clock_step))
    skew_ = world_.up_to(2 * plan_.most_skew) - plan_.most_skew;
  if (world_.strikes(Fault::drift)) {
    read_clocks();
    tsc_per_ns_ *= 1 + (static_cast<double>(random.below(2001)) - 1000) / 1e6;
  }
  if (world_.strikes(Fault::tsc_fault)) {
    read_clocks();
    tsc_ = random.one_in(2) ? 0 : tsc_ + random.below(20'000'000'000) - 10'000'000'000;
  }
  if (!process_) return;
  // Just after a boot, a step is taken for the time daemon's first correction.
  if (world_.now() > process_->sure_of_time_at && world_.strikes(Fault::clock_leap)) {
    leap_ = random.one_in(2) ? -8h : 365 * 24h;
    world_.after(world_.up_to(plan_.lease), [this] { leap_ = {}; });
  }
  if (world_.strikes(Fault::freeze)) {
    const Nanos until = world_.now() + world_.up_to(2 * plan_.lease);
    const bool whole = random.one_in(2);
    for (Nanos& thread : process_->frozen_until) {
      if (whole || random.one_in(2)) thread = std::max(thread, until);
    }
  }
  if (world_.strikes(Fault::clock_accept)) between_steps([this] { accept_clock(); });
  if (world_.strikes(Fault::clean_stop)) stop_cleanly();
  const bool reboots = world_.random.one_in(2) && world_.strikes(Fault::reboot);
  if (reboots) lose_memory();
  if (reboots || world_.strikes(Fault::crash)) end_process();
}

}  // namespace snowgun::simulation
