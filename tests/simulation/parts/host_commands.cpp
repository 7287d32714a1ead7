// What an operator can ask of a simulated host.
#include <algorithm>
#include <utility>

#include "core/base/errors.h"
#include "tests/simulation/parts/host.h"

namespace snowgun::simulation {

void Host::between_steps(std::function<void()> command) {
  process_->commands.push_back(std::move(command));
  rest_keeper(world_.boot());
}

void Host::accept_clock() {
  if (process_->stopping || leap_ != 0ns) return;
  const ClockSample sample = read_clocks();
  const UnixTime reached = std::max(moment().now, process_->keeper->report().host_floor);
  try {
    const auto read_store = [&] { return process_->file.store->read_ledger(); };
    if (!process_->keeper->accept_clock(sample.wall, moment(), false, read_store).needed) return;
  } catch (const Error&) {
    // With no range to move to, only a restart ends a holdover that the others have outvoted.
    if (world_.calm && process_->keeper->report().vote.outvoted()) stop_cleanly();
    return;
  }
  world_.trace("host {} accepts its clock", plan_.number);
  process_->clock.accept(sample);
  ++accepts_;
  for (const auto& link : process_->links) link->clock.write(process_->clock.segment());
  if (sample.wall < reached) checker_.on_clock_accepted(plan_.number);
}

void Host::fix_clock() {
  skew_ = leap_ = {};
  if (process_) between_steps([this] { accept_clock(); });
}

void Host::stop_cleanly() {
  between_steps([this] {
    if (std::exchange(process_->stopping, true)) return;
    amid_bursts([&] { process_->keeper->stop_after_cores(); });
    on_thread(keeper_thread, 3s, [this] { end_process(); });
  });
}

void Host::stop() {
  if (std::exchange(held_down_, true) || !process_) return;
  if (world_.random.one_in(4)) return end_process();
  stop_cleanly();
  world_.after(plan_.lease / 4, [this, owner = std::weak_ptr(process_)] {
    if (!owner.expired()) end_process();
  });
}

void Host::resume() {
  held_down_ = false;
  start();
}

void Host::cut_power() {
  lose_memory();
  end_process();
  start();
}

void Host::revive() {
  cut_off_until_ = file.store->down_until = {};
  if (process_ && (process_->stopping || std::ranges::max(process_->frozen_until) > world_.now()))
    end_process();
  resume();
}

void Host::replace_disk(const HostState& host_state) {
  if (host_state.host != disk_.host || host_state.is_copy) checker_.on_clock_accepted(plan_.number);
  disk_ = host_state;
}

bool Host::is_accounted_for_in(const Ledger& ledger) const {
  const auto record = ledger.hosts().find(disk_.host);
  // Twins share a record. The one that did not write it is accounted for once it stays in touch.
  const auto is_in_touch = [&](const auto& each) {
    return world_.calm && cut_off_until_ <= world_.now() && each.second.line == disk_.line &&
           ledger.is_running(each.first);
  };
  if (disk_.generation == ledger.meta().generation && record != ledger.hosts().end() &&
      record->second.reported_in == disk_.generation &&
      (record->second.line == disk_.line || std::ranges::any_of(ledger.tenures(), is_in_touch)))
    return true;
  const auto head = right.records.find(RightHead::key);
  const bool can_resume =
      head != right.records.end() &&
      decode_right<RightHead>(head->second).value().cluster == ledger.cluster().id;
  if (!process_) return !can_resume;
  return !process_->keeper->report().refusal.empty() ||
         (!can_resume && !process_->keeper->report().rolled_back &&
          process_->keeper->host_state().cluster != ledger.cluster().id);
}

void Host::reload(const StreamChanges& changes) {
  between_steps([this, changes, streams = file.streams] {
    for (const Renaming& each : changes.renamed)
      process_->keeper->change_stream(each.known_as, each.renamed);
    for (const StreamSpec& spec : changes.limited) process_->keeper->change_stream(spec.name, spec);
    for (const StreamSpec& spec : changes.added) process_->keeper->add_stream(spec);
    process_->file.streams = streams;
  });
}

}  // namespace snowgun::simulation
