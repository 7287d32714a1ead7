#include "tests/simulation/mishaps.h"

#include <algorithm>
#include <utility>

#include "core/store/stream_names.h"

namespace snowgun::simulation {

void Mishaps::tempt() {
  Host& host = fleet_.any_host();
  if (!is_at_home(host) || !host.disk().has_served()) return;
  // Each takes several leases, so they are rarer than other faults.
  const auto is_due = [&](Fault fault) { return world_.random.one_in(6) && world_.tempts(fault); };
  SimulatedStore& store = *host.file.store;
  const int number = host.plan().number;
  if (world_.random.one_in(8))
    backups_[number] = {host.disk(), store.is_local() ? store.records() : Records{}};
  if (backups_.contains(number) && is_due(Fault::restored_directory))
    return restore_directory(host, backups_.at(number));
  if (is_due(Fault::bare_rename)) return rename_with_no_alias(host);
  if (store.is_local()) {
    if (is_due(Fault::lost_directory)) lose_directory(host);
    return;
  }
  if (is_due(Fault::copied_directory)) return copy_directory(host, fleet_.any_host());
  if (is_due(Fault::twin_disk)) return mount_twice(host, fleet_.any_host());
  if (is_due(Fault::hasty_restore)) return restore_in_haste(store);
  if (is_due(Fault::small_margin) && hosts_know_every_value()) return recover_with_no_margin(store);
  if (is_due(Fault::false_clock) && !world_.has_struck(Fault::false_clock)) boot_far_ahead(host);
}

bool Mishaps::is_at_home(const Host& host) const {
  const SimulatedStore* own = &fleet_.store_of(host);
  const HostFile* running = host.running();
  return host.file.store == own && (running == nullptr || running->store == own);
}

// Otherwise the margin is the only witness, and the operator is trusted for it.
bool Mishaps::hosts_know_every_value() const {
  using enum Fault;
  return std::ranges::none_of(std::array{advance, new_directory, copied_directory, twin_disk,
                                         restored_directory, hasty_restore, false_clock},
                              [&](Fault fault) { return world_.has_struck(fault); }) &&
         std::ranges::all_of(fleet_.hosts, [&](const Host& each) { return is_at_home(each); });
}

void Mishaps::take_ids_for(Nanos span) {
  for (const Nanos end = world_.now() + span; world_.now() < end;) {
    world_.run_for(world_.up_to(fleet_.common().lease / 4));
    for (Host& host : fleet_.hosts) host.take_ids();
  }
}

void Mishaps::restart_with(Host& host, const HostState& disk) {
  SimulatedStore& store = *host.file.store;
  host.replace_disk(disk);
  fleet_.edit(host, store, ClusterId::none);
  host.resume();
}

// Nobody restores a store between two calls of a host.
void Mishaps::take_down(SimulatedStore& store) {
  store.down_until = Nanos::max();
  take_ids_for(fleet_.common().lease / 2);
  store.down_until = {};
}

void Mishaps::recover(SimulatedStore& store, const HostState& host_state, ClusterId id,
                      std::uint64_t margin, Nanos rest) {
  StoreEditor editor([&](const Transaction& each) { return store.apply({.transaction = each}); });
  const UnixTime now = world_.true_time();
  recover_store(
      editor, {host_state, store.choice(id), now},
      {now + clearance_, margin, now + rest, store.is_local() ? 0ns : fleet_.common().max_outage});
  store.is_copy = false;
  world_.highest_position = 2 * world_.highest_position + 1;
  fleet_.restored_at = world_.now();
}

void Mishaps::lose_directory(Host& host) {
  world_.count(Fault::lost_directory);
  SimulatedStore& store = *host.file.store;
  const ClusterId id = store.cluster().id;
  fleet_.stop(host);
  store.replace_records({});
  restart_with(host, {});
  take_ids_for(fleet_.common().lease);
  if (world_.sabotage != Sabotage::make_any_store)
    recover(store, {}, id, world_.highest_position + 1, 0ns);
}

void Mishaps::restore_directory(Host& host, const DiskBackup& backup) {
  world_.count(Fault::restored_directory);
  SimulatedStore& store = *host.file.store;
  const ClusterId id = store.cluster().id;
  HostState host_state = backup.host_state;
  fleet_.stop(host);
  if (!store.is_local()) {
    host_state.become_copy();
    return restart_with(host, host_state);
  }
  store.replace_records(backup.records);
  store.is_copy = true;
  restart_with(host, host_state);
  take_ids_for(fleet_.common().lease);
  recover(store, host_state, id, world_.highest_position + 1, 0ns);
  host.resume();
}

// As when a machine's image is made from one that is running.
void Mishaps::copy_directory(const Host& from, Host& to) {
  if (!is_at_home(to)) return;
  world_.count(Fault::copied_directory);
  HostState host_state = from.disk();
  host_state.become_copy();
  fleet_.stop(to);
  restart_with(to, host_state);
}

// A snapshot of the whole disk leaves no trace, so both machines are then the same host.
void Mishaps::mount_twice(const Host& from, Host& to) {
  if (!is_at_home(to) || &from == &to) return;
  world_.count(Fault::twin_disk);
  fleet_.stop(to);
  to.right.records = world_.sabotage == Sabotage::copy_right ? from.right.records : Records{};
  fleet_.checker.on_clock_accepted(to.plan().number);
  restart_with(to, from.disk());
}

// The hosts are not kept away, and the first may be a new one.
void Mishaps::restore_in_haste(SimulatedStore& store) {
  Ledger backup;
  backup.load(store.backup);
  // One from before any host had noted the lead has no witness but the hosts.
  if (!store.backup.empty() && backup.cluster().lead.log.empty() &&
      world_.sabotage != Sabotage::ignore_log)
    return;
  world_.count(Fault::hasty_restore);
  const ClusterId id = store.cluster().id;
  Host& newcomer = fleet_.any_host();
  const bool is_alone = world_.random.one_in(2);
  for (Host& host : fleet_.hosts) {
    if (is_alone || &host == &newcomer) fleet_.stop(host);
  }
  take_down(store);
  store.replace_records(store.backup);
  newcomer.file.store = &store;
  restart_with(newcomer, {});
  take_ids_for(fleet_.common().lease);
  recover(store, {}, id, world_.highest_position + 1, clearance_);
  for (Host& host : fleet_.hosts) host.resume();
}

// Every host is let back while the counters rest.
void Mishaps::recover_with_no_margin(SimulatedStore& store) {
  world_.count(Fault::small_margin);
  const ClusterId id = store.cluster().id;
  take_down(store);
  store.replace_records(world_.random.one_in(4) ? Records{} : store.backup);
  const Nanos rest = 2 * clearance_;
  recover(store, fleet_.any_host().disk(), id, 0,
          world_.sabotage == Sabotage::skip_rest ? 0ns : rest);
  const bool was_calm = std::exchange(world_.calm, true);
  for (Host& host : fleet_.hosts) {
    if (world_.sabotage == Sabotage::forget_reserved) fleet_.stop(host);
    host.revive();
    take_ids_for(world_.up_to(fleet_.common().lease / 4));
  }
  take_ids_for(rest + fleet_.common().lease);
  world_.calm = was_calm;
}

// In one edit, while other hosts serve the old name; or by a reload, once all have dropped it.
void Mishaps::rename_with_no_alias(Host& host) {
  const std::vector<StreamSpec>& streams = fleet_.common().streams;
  const std::string first = streams[world_.random.below(streams.size())].name;
  const auto is_it = [&](const auto& each) { return first_name(each.name) == first; };
  const bool by_reload = world_.random.one_in(2);
  if (first == kept_ || fleet_.renames[first] == 3 || fleet_.withheld.contains(first) ||
      (by_reload && fleet_.withheld.size() + 1 >= streams.size()))
    return;
  fleet_.stop(host);
  SimulatedStore& store = *host.file.store;
  const Ledger ledger = store.read_ledger();
  const StreamRecord* record = ledger.stream(key_of(ledger, first));
  const auto has_served_it = [&](const auto& each) { return first_name(each.first) == first; };
  if (record == nullptr || record->state != StreamState::active ||
      std::ranges::none_of(host.disk().streams, has_served_it))
    return host.resume();
  world_.count(Fault::bare_rename);
  if (by_reload) {
    fleet_.withheld.insert(first);
    for (Host& each : fleet_.hosts) {
      fleet_.stop(each);
      fleet_.edit(each, *each.file.store, each.file.pinned);
      each.resume();
    }
    take_ids_for(fleet_.common().lease * 3 / 2);
    fleet_.withheld.erase(first);
  }
  ++fleet_.renames[first];
  fleet_.edit(host, store, host.file.pinned);
  StreamSpec& renamed = *std::ranges::find_if(host.file.streams, is_it);
  renamed.aliases.clear();
  if (host.running() != nullptr && !host.is_busy()) host.reload({.added = {renamed}});
  host.resume();
  take_ids_for(fleet_.common().lease);
  fleet_.stop(host);
  restart_with(host, host.disk());
}

// Recovery raises ceilings only past clocks that are near the truth, so this one must claim
// nothing.
void Mishaps::boot_far_ahead(Host& host) {
  world_.count(Fault::false_clock);
  SimulatedStore& store = *host.file.store;
  const ClusterId id = store.cluster().id;
  const Nanos lease = fleet_.common().lease;
  const Nanos ahead_by = clearance_ + 3 * lease;
  fleet_.stop(host);
  host.set_clock(ahead_by);
  restart_with(host, {});
  take_ids_for(lease);
  fleet_.stop(host);
  host.set_clock(0ns);
  store.replace_records({});
  recover(store, {}, id, world_.highest_position + 1, clearance_);
  restart_with(host, {});
  take_ids_for(ahead_by + lease);
}

}  // namespace snowgun::simulation
