#include "tests/simulation/host.h"

#include <algorithm>
#include <utility>

#include "core/base/errors.h"
#include "core/base/match.h"

namespace snowgun::simulation {

Host::Host(World& world, Checker& checker, SimulatedStore& store, HostPlan plan)
    : world_(world),
      checker_(checker),
      store_(store),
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

void Host::start() {
  if (process_) return;
  world_.trace("host {} starts", plan_.number);
  leap_ = {};
  const ClockSample now = read_clocks();
  const ClockSample before{TscTicks{tsc_ - static_cast<std::uint64_t>(20e6 * tsc_per_ns_)},
                           now.wall - 20ms, now.boot - 20ms};
  process_ =
      std::make_shared<Process>(Process{make_core_links(plan_.cores), {plan_.clock, before, now}});
  process_->frozen_until.resize(first_core_thread + plan_.cores);
  if (plan_.file_store) store_.end_leases();
  process_->keeper.emplace(
      KeeperSettings{"host", "store", plan_.lease, plan_.clock.max_offset, world_.random.next()},
      process_->links, disk_);
  for (const StreamSpec& spec : plan_.streams) process_->keeper->add_stream(spec);
  for (const auto& link : process_->links) process_->responders.emplace_back(*link);
  checker_.on_restart(plan_.number);
  sample_clock();
  step_keeper();
}

void Host::end_process() {
  world_.trace("host {} ends", plan_.number);
  process_.reset();
  world_.after(world_.up_to(world_.random.one_in(2) ? 50ms : 2 * plan_.lease), [this] { start(); });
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
  process_->clock.on_sample(sample);
  const ClockSegment& segment = process_->clock.segment();
  for (const auto& link : process_->links) link->clock.write(segment);
  checker_.require(!segment.trusted || plan_.clock.on_step == OnStep::holdover ||
                       abs(segment.at(sample.tsc) - sample.wall) <= plan_.clock.max_offset + 1us,
                   "a trusted clock far from the wall clock");
  on_thread(clock_thread, clock_sample_interval, [this] { sample_clock(); });
}

void Host::step_keeper() {
  if (process_->keeper->stopped()) return end_process();
  if (process_->accept_waits) accept_clock();
  KeeperAction action = process_->keeper->next_action(moment());
  process_->in_flight = !std::holds_alternative<Wait>(action);
  match(
      action, [&](StoreRequest& request) { call_store(std::move(request)); },
      [&](const SaveMemory& wanted) { save(wanted.memory); },
      [&](PublishPermits) { publish_permits(); }, [&](Wait wait) { rest_keeper(wait.until); });
}

void Host::call_store(StoreRequest request) {
  const bool reachable = world_.now() >= cut_off_until_;
  store_.call(std::move(request), reachable,
              [this, owner = std::weak_ptr(process_)](StoreReply reply) {
                if (owner.expired()) return;
                on_thread(keeper_thread, 0ns, [this, reply = std::move(reply)]() mutable {
                  process_->in_flight = false;
                  amid_bursts([&] { process_->keeper->on_reply(std::move(reply), moment()); });
                  step_keeper();
                });
              });
}

void Host::save(const HostMemory& memory) {
  on_thread(keeper_thread, world_.up_to(1ms), [this, memory] {
    process_->in_flight = false;
    const bool fails = world_.strikes(Fault::disk_failure);
    if (!fails || world_.random.one_in(2)) disk_ = memory;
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

void Host::accept_clock() {
  process_->accept_waits = process_->in_flight;
  if (process_->in_flight || process_->stopping || leap_ != 0ns) return;
  const ClockSample sample = read_clocks();
  const Moment before = moment();
  const KeeperReport report = process_->keeper->report();
  if (abs(sample.wall - before.now) <= plan_.clock.max_offset && !report.behind_floor) return;
  try {
    process_->keeper->accept_clock(sample.wall, before, false);
  } catch (const Error&) {
    return;
  }
  world_.trace("host {} accepts its clock", plan_.number);
  process_->clock.accept(sample);
  ++accepts_;
  for (const auto& link : process_->links) link->clock.write(process_->clock.segment());
  if (sample.wall < std::max(before.now, report.host_floor))
    checker_.on_clock_accepted(plan_.number);
  rest_keeper(world_.boot());
}

void Host::tempt_fate() {
  Random& random = world_.random;
  if (world_.strikes(Fault::partition))
    cut_off_until_ = world_.now() + world_.up_to(2 * plan_.lease);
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
  if (world_.strikes(Fault::clock_leap)) {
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
  if (world_.strikes(Fault::clock_accept))
    on_thread(keeper_thread, 0ns, [this] { accept_clock(); });
  if (world_.strikes(Fault::clean_stop)) {
    on_thread(keeper_thread, 0ns, [this] {
      if (process_->in_flight || std::exchange(process_->stopping, true)) return;
      amid_bursts([&] { process_->keeper->stop(); });
      rest_keeper(world_.boot());
      on_thread(keeper_thread, 3s, [this] { end_process(); });
    });
  }
  if (world_.strikes(Fault::crash)) end_process();
}

void Host::fix_clock() {
  skew_ = leap_ = {};
  if (process_) on_thread(keeper_thread, 0ns, [this] { accept_clock(); });
}

}  // namespace snowgun::simulation
