#include "tests/simulation/stream_operator.h"

#include <algorithm>

#include "core/admin/advance.h"
#include "core/admin/followers.h"
#include "core/admin/stream_life.h"
#include "core/base/errors.h"
#include "core/store/earlier_runs.h"
#include "core/store/recovery.h"

namespace snowgun::simulation {
namespace {

void forget_highest_point(Write& write) {
  if (!write.value || !write.key.starts_with(Ledger::stream_key(""))) return;
  auto record = decode<StreamRecord>(*write.value, write.key);
  record.least = {};
  record.floor = {};
  write.value = encode(record);
}

void forget_earlier_runs(StoreEditor& store) {
  for (const std::string& name : earlier_runs(store.read())) forget_host(store, name);
}

}  // namespace

void StreamOperator::meddle() {
  World& world = fleet_.world;
  if (world.random.one_in(2) && world.tempts(Fault::rename)) rename();
  if (world.random.one_in(2) && world.tempts(Fault::retirement)) retire();
  if (world.random.one_in(2) && world.strikes(Fault::new_limits)) {
    // With room for hundreds of tenants, hosts take allowances.
    fleet_.extra_room = std::array<std::uint32_t, 4>{0, 1, 70, 1000}[world.random.below(4)];
    reload(fleet_.any_host());
  }
  if (world.tempts(Fault::reload)) reload(fleet_.any_host());
  if (world.random.one_in(2) && world.tempts(Fault::advance)) advance(fleet_.any_host());
}

void StreamOperator::settle() {
  for (SimulatedStore& store : fleet_.stores) {
    StoreEditor editor = fleet_.editor_of(store);
    const Ledger ledger = editor.read();
    for (const auto& [key, record] : ledger.streams()) {
      if (record.state == StreamState::closing)
        retire_stream(editor, key, {fleet_.world.true_time(), end_of_time}, false);
    }
  }
}

// Other hosts get the new name when their files are next edited.
void StreamOperator::rename() {
  const std::vector<StreamSpec>& streams = fleet_.common().streams;
  int& renames = fleet_.renames[streams[fleet_.world.random.below(streams.size())].name];
  if (renames == 3) return;
  ++renames;
  fleet_.world.count(Fault::rename);
  reload(fleet_.any_host());
}

void StreamOperator::reload(Host& host) {
  if (fleet_.world.random.one_in(2)) fleet_.withheld.clear();
  fleet_.edit(host, *host.file.store, host.file.pinned);
  if (host.running() == nullptr || host.is_busy() || host.running()->store != host.file.store)
    return;
  const HostFile running = *host.running();
  const Nanos began = fleet_.world.now();
  fleet_.attempt("reload", [&] {
    const StreamChanges changes =
        stream_changes({.streams = running.streams}, {.streams = host.file.streams});
    StoreEditor store = fleet_.editor_of(*running.store);
    for (const Renaming& each : changes.renamed) {
      const Ledger ledger = store.read(StoreEditor::everything(host.disk().host));
      if (standing_in(ledger, host.disk(), running.store->choice(running.pinned)) !=
          Standing::member)
        throw Error("it is not a member");
      unite_names(store, each.with_all_names.names(), each.renamed.identity(),
                  {fleet_.world.true_time(), end_of_time});
    }
    if (!host.has_run_since(began) || *host.running() != running) throw Error("it has restarted");
    host.reload(changes);
    fleet_.world.count(Fault::reload);
  });
}

void StreamOperator::retire() {
  World& world = fleet_.world;
  const std::vector<StreamSpec>& streams = fleet_.common().streams;
  const std::string& name = streams[world.random.below(streams.size())].name;
  if (name == kept_ || fleet_.withheld.size() + 1 >= streams.size()) return;
  fleet_.withheld.insert(name);
  for (Host& host : fleet_.hosts) {
    if (world.random.one_in(8)) continue;  // forgotten
    fleet_.stop(host);
    fleet_.edit(host, *host.file.store, host.file.pinned);
    host.resume();
  }
  fleet_.pause(world.up_to(fleet_.common().lease));
  StoreEditor store =
      fleet_.editor_of(fleet_.store_of(fleet_.any_host()),
                       world.sabotage == Sabotage::forget_highest ? forget_highest_point : nullptr);
  if (fleet_.attempt("streams retire", [&] {
        retire_stream(store, name, {world.true_time(), end_of_time}, false);
      }))
    world.count(Fault::retirement);
}

void StreamOperator::advance(Host& host) {
  World& world = fleet_.world;
  SimulatedStore& named = *host.file.store;
  const StreamSpec spec = host.file.streams[world.random.below(host.file.streams.size())];
  if (std::holds_alternative<CodeSpec>(spec.kind) || &named != &fleet_.store_of(host) ||
      !host.disk().has_served())
    return;
  StoreEditor store = fleet_.editor_of(named);
  fleet_.attempt("advance", [&] {
    std::string key;
    std::uint64_t limit = 0;
    if (const auto* counter = std::get_if<CounterSpec>(&spec.kind)) {
      limit = fleet_.checker.highest_value(spec.name) + world.random.below(100'000);
      key = advance_counters(store, spec, {{{{0, counter->position_after(limit)}}}});
    } else {
      const UnixTime time = world.true_time() + world.up_to(1s);
      limit = time.time_since_epoch().count();
      key = advance_ceilings(store, spec, time);
    }
    const UnixTime passed =
        world.true_time() - fleet_.common().most_skew - fleet_.common().clock.max_offset;
    if (!world.has_struck(Fault::twin_disk)) forget_earlier_runs(store);
    if (world.sabotage != Sabotage::skip_followers &&
        !wait_for_hosts(store, {key}, passed, [&](Nanos span) { fleet_.pause(span); }).empty())
      throw Error("some host has not followed");
    if (store.read({}).cluster().is_moving()) throw Error("a move is not finished");
    if (is_resting(store.read({}).meta(), world.true_time())) throw Error("hosts may be unknown");
    world.count(Fault::advance);
    // The command says nothing of other file stores, or of hosts that a restore made it forget.
    const bool reaches_all = std::ranges::none_of(fleet_.hosts, [&](const Host& each) {
      return each.has_run_since(fleet_.restored_at) || &fleet_.store_of(each) != &named;
    });
    if (reaches_all) fleet_.checker.on_advanced(spec.name, limit, passed, world.now());
  });
}

}  // namespace snowgun::simulation
