#include "tests/simulation/host.h"

#include "core/base/errors.h"

namespace snowgun::simulation {

struct Host::Process {
  CoreLinks links;
  ClockDiscipline clock;
  std::optional<LeaseKeeper> keeper;
  std::vector<Responder> responders;
  std::vector<Nanos> frozen_until;  // by thread
  bool in_flight = false;
  bool stopping = false;
  bool accept_waits = false;  // for the request in flight
  bool dying = false;         // it crashed inside a call, and must do nothing more
  std::uint64_t naps = 0;
};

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
    if (process_ && process_->dying) end_process();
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
  auto action = process_->keeper->next_action(moment());
  auto* request = std::get_if<StoreRequest>(&action);
  if (!request) {
    wake_at_ = std::get<Wait>(action).until;
    return rest_keeper();
  }
  process_->in_flight = true;
  const bool reachable = world_.now() >= cut_off_until_;
  store_.call(std::move(*request), reachable,
              [this, owner = std::weak_ptr(process_)](StoreReply reply) {
                if (owner.expired()) return;
                on_thread(keeper_thread, 0ns, [this, reply = std::move(reply)]() mutable {
                  process_->in_flight = false;
                  process_->keeper->on_reply(std::move(reply), moment());
                  finish_step();
                  sabotage_permits();
                  if (!process_->dying) step_keeper();
                });
              });
}

// Only the latest nap ends in a step, so a command can cut one short.
void Host::rest_keeper() {
  const Nanos wait = std::clamp<Nanos>(wake_at_ - world_.boot(), 100us,
                                       process_->keeper->has_counters() ? 50ms : 1s);
  on_thread(keeper_thread, wait, [this, nap = ++process_->naps] {
    if (nap == process_->naps && !process_->in_flight) step_keeper();
  });
}

void Host::finish_step() {
  wake_at_ = {};
  while (process_->keeper->is_mid_step()) {
    const KeeperAction action = process_->keeper->next_action(moment());
    if (const auto* save = std::get_if<SaveMemory>(&action)) {
      remember(save->memory);
    } else {
      process_->keeper->publish_permits();
    }
  }
}

void Host::remember(const HostMemory& memory) {
  const bool fails = world_.strikes(Fault::disk_failure);
  if (!fails || world_.random.one_in(2)) disk_ = memory;
  if (!fails) return process_->keeper->on_saved(moment());
  process_->dying = world_.random.one_in(4);
  process_->keeper->on_save_failed("the disk failed", moment());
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
  finish_step();
  ++accepts_;
  for (const auto& link : process_->links) link->clock.write(process_->clock.segment());
  if (sample.wall < std::max(before.now, report.host_floor))
    checker_.on_clock_accepted(plan_.number);
  rest_keeper();
}

void Host::sabotage_permits() {
  if (world_.sabotage != Sabotage::ignore_ceiling && world_.sabotage != Sabotage::ignore_floor)
    return;
  for (const auto& link : process_->links) {
    for (const StreamSpec& spec : plan_.streams) {
      if (!std::holds_alternative<SnowflakeSpec>(spec.kind)) continue;
      Lane& lane = *link->find(spec.wire_name());
      Permit permit;
      lane.permit.try_read(permit);
      if (world_.sabotage == Sabotage::ignore_floor) {
        permit.floor = {};
      } else {
        permit.ceiling = end_of_time;
      }
      link->publish(lane, permit);
    }
  }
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
      process_->keeper->stop();
      finish_step();
      rest_keeper();
      on_thread(keeper_thread, 3s, [this] { end_process(); });
    });
  }
  if (world_.strikes(Fault::crash)) end_process();
}

void Host::mend() {
  skew_ = leap_ = {};
  if (process_) on_thread(keeper_thread, 0ns, [this] { accept_clock(); });
}

bool Host::take_ids() {
  bool all_grant = process_ != nullptr;
  for (std::size_t core = 0; process_ && core < plan_.cores; ++core) {
    Nanos& frozen_until = process_->frozen_until[first_core_thread + core];
    if (frozen_until > world_.now()) {
      all_grant = false;
      continue;
    }
    process_->responders[core].begin_burst([&] { return read_clocks().tsc; });
    // A core can also freeze between reading its clock and serving.
    if (world_.random.one_in(16) && world_.strikes(Fault::freeze)) {
      frozen_until = world_.now() + world_.up_to(2 * plan_.lease);
      on_thread(first_core_thread + core, 0ns, [this, core, accepts = accepts_] {
        serve_burst(core);
        // This burst belongs to the time before the operator gave up the order.
        if (accepts != accepts_) checker_.on_clock_accepted(plan_.number);
      });
    } else if (!serve_burst(core)) {
      all_grant = false;
    }
  }
  return all_grant;
}

Request Host::make_request(const StreamSpec& spec) {
  Random& random = world_.random;
  Request request{.stream = spec.wire_name()};
  if (world_.calm) return request;
  if (random.one_in(2))
    request.count =
        random.one_in(2) ? spec.max_batch : 1 + static_cast<std::uint32_t>(random.below(300));
  request.argument = spec.match_source(
      [&](const SnowflakeSpec&) { return random.one_in(8) ? last_seen_[spec.name] : 0; },
      [&](const CounterSpec& counter) { return random.below(counter.max_tenants + 2); });
  return request;
}

bool Host::answer(std::size_t flow, Bytes datagram) {
  const std::size_t core = flow % plan_.cores;
  if (!process_ || process_->frozen_until[first_core_thread + core] > world_.now()) return false;
  process_->responders[core].begin_burst([&] { return read_clocks().tsc; });
  return process_->responders[core].serve(datagram) == DropReason::none;
}

bool Host::serve_burst(std::size_t core) {
  Responder& responder = process_->responders[core];
  bool all_grant = true;
  for (const StreamSpec& spec : plan_.streams) {
    for (bool again = true; again; again = !world_.calm && world_.random.one_in(3)) {
      const Request request = make_request(spec);
      std::array<std::uint8_t, message_size> message{};
      write_request(message.data(), request);
      responder.serve(message);
      const Grant grant = read_reply(message.data()).value().grant;
      world_.trace("host {} core {} {}: {} {}+{}", plan_.number, core, spec.name,
                   name_of(grant.status), grant.value, grant.count);
      all_grant = all_grant && grant.status == Status::ok;
      if (grant.status != Status::ok) continue;
      checker_.on_grant(plan_.number, core, spec, request, grant, responder.now());
      last_seen_[spec.name] = grant.last();
    }
  }
  return all_grant;
}

}  // namespace snowgun::simulation
