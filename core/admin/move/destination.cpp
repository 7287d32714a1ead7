#include "core/admin/move/destination.h"

#include <algorithm>
#include <utility>

#include "core/admin/ceilings.h"
#include "core/admin/counters.h"
#include "core/base/errors.h"
#include "core/base/text.h"
#include "core/records/cluster_id.h"
#include "core/store/recovery.h"
#include "core/store/stream_names.h"

namespace snowgun {
namespace {

void require_free_to_receive(const Cluster& cluster, const Move& move) {
  if (cluster.successor != ClusterId::none && !cluster.sealed)
    throw Error("the new store is itself handing over to cluster {}; finish that move first",
                format_cluster_id(cluster.successor));
  const bool same_move =
      cluster.arriving == move.from || (cluster.arriving_from_files && move.from_files);
  if (cluster.arriving != ClusterId::none && cluster.arriving != Cluster::awaited && !same_move)
    throw Error("hosts are still moving into the new store from cluster {}; finish that move first",
                format_cluster_id(cluster.arriving));
}

// A host that was started on the new store too soon takes it for a wiped one.
bool is_marked_by_mistake(const Ledger& source, const Ledger& destination, const Move& move) {
  const std::string& by = destination.meta().noticed_by;
  return destination.streams().empty() && !destination.cluster().sealed &&
         (by == move.name || std::ranges::any_of(source.tenures(), [&](const auto& each) {
            return each.second.name == by;
          }));
}

void confine(StreamRecord& record, const Ledger& ledger) {
  if (record.state == StreamState::alias) return;
  if (record.has_ranges()) confine_workers(record, ledger);
  record.state = record.has_ranges() ? StreamState::active : StreamState::elsewhere;
}

// No host serves anything from it, but `advance` may have stored streams.
bool is_only_waiting(const Ledger& ledger) { return ledger.cluster().arriving == Cluster::awaited; }

// The source turns out not to have it, and now cannot make it.
StoreEditor::Step reactivate_counter(const std::string& key) {
  return StoreEditor::edit_stream(key, [](StreamRecord& record, const Ledger&) {
    if (std::exchange(record.is_set_aside, false)) record.state = StreamState::active;
  });
}

StoreEditor::Step store_name(const MovingStream& stream, const std::string& name) {
  return {{Ledger::stream_key(name), Ledger::stream_key(stream.to_key)}, [&](const Ledger& ledger) {
            std::vector<Write> writes;
            if (ledger.stream(stream.to_key) == nullptr) {
              StreamRecord record{.identity = stream.identity, .unknown = stream.stored.unknown};
              confine(record, ledger);
              writes.push_back({Ledger::stream_key(stream.to_key), encode(record)});
            }
            if (name != stream.to_key && ledger.stream(name) == nullptr)
              writes.push_back({Ledger::stream_key(name), encode(alias_record(stream.to_key))});
            return writes;
          }};
}

// A host that stays may give its cover back, and a ceiling here can never be lowered. Its range is
// copied again when it is handed over.
std::vector<Holding> ceilings_to_copy(const Ledger& source, const StreamRecord& record,
                                      const Move& move) {
  std::vector<Holding> ceilings = ceilings_of(source, record);
  for (Holding& each : ceilings) {
    if (!move.finishes && !move.from_files && each.owner != Holding::other_store)
      each.ceiling = std::min(each.ceiling, move.latest());
  }
  return ceilings;
}

// `bearable` is the latest ceiling that may stop a host here unasked.
StoreEditor::Step copy_ceilings(const Ledger& source, const MovingStream& stream, const Move& move,
                                UnixTime bearable, std::set<std::string>& in_use) {
  const UnixTime floor = std::max(source.meta().floor, stream.stored.floor);
  const std::vector<Holding> ceilings = ceilings_to_copy(source, stream.stored, move);
  return StoreEditor::edit_stream(stream.to_key, [&, floor, ceilings, bearable](
                                                     StreamRecord& record, const Ledger& ledger) {
    const auto raising = [&](WorkerRange range, UnixTime ceiling) {
      for (const Holding& each : record.holdings) {
        const Tenure* owner = ledger.tenure(each.owner);
        if (owner == nullptr || !owner->open || !each.range.overlaps(range) ||
            ceiling <= std::max({each.ceiling, record.floor, move.host.now}))
          continue;
        in_use.insert(stream.to_key);
        if (ceiling <= bearable || move.force) continue;
        throw Error(
            "stream {} has a ceiling of {} in the old store, which would stop {} until then; add "
            "--force if you mean that",
            quote(stream.from_key), format_time(ceiling), printable(owner->name));
      }
    };
    raising(all_workers(record), floor);
    record.floor = std::max(record.floor, floor);
    for (const Holding& each : ceilings) {
      raising(each.range, each.ceiling);
      raise_ceilings(record, each.range, each.ceiling);
    }
  });
}

// As when a host of a low shard has moved before one of a higher.
void require_values_left(const CounterLevels& levels, const MovingStream& stream,
                         const CounterSpec& counter, const Move& move) {
  const CounterSpec from = counter_of(stream.stored);
  if (move.force || from.start <= counter.max ||
      std::ranges::all_of(levels.by_tenant, [](const auto& each) { return each.second == 0; }))
    return;
  throw Error(
      "stream {} has given values from {}, above its `max` here, {}, so it would have nothing "
      "left. Stop every host that has a file store, raise `max`, and adopt each with --last",
      quote(stream.from_key), from.start, counter.max);
}

StreamLevels levels_to_copy(const Records& counters, const Meta& source, const MovingStream& stream,
                            const Move& move) {
  const CounterSpec counter =
      stream.spec != nullptr ? stream.spec->counter() : counter_of({.identity = stream.identity});
  const CounterLevels levels = levels_among(counters, stream.from_key, stream.stored, source);
  require_values_left(levels, stream, counter, move);
  return {stream.to_key, translate_levels(levels, counter_of(stream.stored), counter)};
}

StoreEditor::Step void_blocks(const MovingStream& stream, const Move& move, bool raised,
                              std::set<std::string>& in_use) {
  return StoreEditor::edit_stream(
      stream.to_key, [&, raised](StreamRecord& record, const Ledger& here) {
        record.adopted.insert(stream.stored.adopted.begin(), stream.stored.adopted.end());
        record.is_set_aside = false;
        // Blocks that were reserved here before the first copy may lie below the source's values.
        if (record.state != StreamState::active ||
            (!raised && here.cluster().adopted.contains(move.from)))
          return;
        record.note_advance(here.meta());
        in_use.insert(stream.to_key);
      });
}

StoreEditor::Step admit_stream(const MovingStream& stream, const Move& move) {
  return StoreEditor::edit_stream(stream.to_key, [&](StreamRecord& record, const Ledger& ledger) {
    const bool is_all_ours =
        move.finishes || (!move.from_files && stream.stored.state != StreamState::active);
    // What the host's file asks for has been checked against what its file store had.
    const bool is_own_share = move.from_files && !stream.is_lost &&
                              (stream.spec != nullptr || record.identity == stream.stored.identity);
    if (is_all_ours && stream.stored.state == StreamState::retired && is_wholly_elsewhere(record)) {
      record.floor = highest_ceiling(ledger, record);
      record.holdings.clear();
      record.state = StreamState::retired;
    } else if (record.has_ranges()) {
      for (const WorkerRange range : move.from_files ? earlier_workers(stream, move.host.host_state)
                                                     : workers_elsewhere(stream.stored))
        release_workers(record, range);
    } else if (record.state == StreamState::elsewhere && (is_all_ours || is_own_share)) {
      record.state = StreamState::active;
      if (!is_all_ours) record.max_in_move = earlier_counter(stream, move.host.host_state).max;
    }
  });
}

void free_everything(StoreEditor& destination, UnixTime ceiling, bool counters_too) {
  const Ledger ledger = destination.read();
  StoreEditor::Steps steps;
  for (const auto& [key, stored] : ledger.streams()) {
    if (stored.state != StreamState::elsewhere && workers_elsewhere(stored).empty() &&
        stored.max_in_move == 0)
      continue;
    steps.push_back(StoreEditor::edit_stream(key, [&](StreamRecord& record, const Ledger&) {
      record.max_in_move = 0;
      record.is_set_aside = false;
      if (record.has_ranges()) release_workers(record, all_workers(record), ceiling);
      if (record.state == StreamState::elsewhere && counters_too)
        record.state = StreamState::active;
    }));
  }
  destination.change_all(steps);
}

// A file store's lease is short, and its hosts have been stopped for a while.
UnixTime ceiling_of_unknown_hosts(const MoveRequest& request, bool had_files) {
  return had_files ? request.host.now + request.max_offset + 2s : request.latest();
}

// A host that is cut off still serves its blocks, and `advance` must know of it.
void copy_hosts(StoreEditor& destination, const Ledger& source) {
  StoreEditor::Steps steps;
  const auto copy = [&](const Write& record) {
    steps.push_back({{record.key}, [record](const Ledger& ledger) {
                       return ledger.unchanged(record.key).value ? std::vector<Write>()
                                                                 : std::vector{record};
                     }});
  };
  for (const auto& [host, record] : source.hosts()) copy({Ledger::host_key(host), encode(record)});
  for (const auto& [key, run] : source.earlier()) copy({Ledger::earlier_prefix + key, encode(run)});
  destination.change_all(steps);
}

}  // namespace

void check_destination(const Ledger& source, const Ledger& destination, const Move& move) {
  const Cluster& cluster = destination.cluster();
  require_pinned(destination, move.host.store);
  if (cluster.sealed) {
    if (source.cluster().adopted.contains(cluster.id)) return;
    throw Error("{}", explain_standing(Standing::left_behind, destination, {}, move.host.store));
  }
  require_free_to_receive(cluster, move);
  if (is_restored(destination) ||
      (destination.meta().rolled_back && !is_marked_by_mistake(source, destination, move)))
    throw Error("{}", explain_standing(Standing::rolled_back, destination, {}, move.host.store));
}

void begin_move(StoreEditor& destination, const Ledger& before, const Meta& source,
                const Move& move) {
  // All that it has is out of date: its hosts are coming back, or it has only had imports.
  const auto is_stale = [&](const Ledger& ledger) {
    return ledger.cluster().sealed || is_only_waiting(ledger) ||
           (move.from_files && is_unserved(ledger));
  };
  if (is_stale(before)) {
    StoreEditor::Steps steps;
    for (const auto& [key, record] : before.streams()) {
      steps.push_back(StoreEditor::edit_stream(key, [&](StreamRecord& stale, const Ledger& ledger) {
        if (!is_stale(ledger)) return;
        const bool was_ours = stale.state == StreamState::active || stale.is_set_aside;
        stale.is_set_aside =
            was_ours && stale.has_counters() && is_only_waiting(ledger) && !move.from_files;
        confine(stale, ledger);
      }));
    }
    destination.change_all(steps);
  }
  destination.change({Ledger::stream_key("")}, [&](const Ledger& ledger) -> Transaction {
    const bool as_checked = ledger.unchanged(Ledger::cluster_key).value ==
                                before.unchanged(Ledger::cluster_key).value &&
                            ledger.meta().rolled_back == before.meta().rolled_back;
    const bool has_unconfined =
        is_stale(ledger) && std::ranges::any_of(ledger.streams(), [&](const auto& each) {
          return each.second.state != StreamState::alias && !is_wholly_elsewhere(each.second);
        });
    if (has_unconfined ||
        (!as_checked && (ledger.cluster().id != move.to || ledger.meta().rolled_back)))
      throw Error("the new store has changed meanwhile; try again");
    Cluster cluster = ledger.cluster();
    require_free_to_receive(cluster, move);
    if (cluster.id == ClusterId::none) cluster = {move.to, move.host.now};
    if (std::exchange(cluster.sealed, false)) cluster.adopted.erase(move.from);
    cluster.successor = {};
    if (!cluster.arriving_from_files) cluster.arriving = move.from;
    cluster.arriving_from_files = move.from_files;
    Meta meta = ledger.meta();
    meta.rolled_back = false;  // a mark by mistake, or one that was stored with a seal
    // A recovery of the source also covers streams whose records it lost, whatever their names.
    if (std::ranges::all_of(ledger.streams(), [](const auto& each) {
          return each.second.state == StreamState::alias || is_wholly_elsewhere(each.second);
        })) {
      meta.floor = std::max(meta.floor, source.floor);
      meta.skipped = std::max(meta.skipped, source.skipped);
      if (is_resting(meta, {}))
        meta.recovery.sure_floor = std::max(meta.recovery.sure_floor, source.floor);
    }
    // A recovery here must allow for the source's hosts too.
    if (!move.to_files) meta.note_cover(source.cover.ms);
    return {.writes = {{Ledger::cluster_key, encode(cluster)}, {Ledger::meta_key, encode(meta)}}};
  });
}

std::set<std::string> copy_streams(StoreEditor& destination, const StoreEditor& source,
                                   const Ledger& ledger, const std::vector<MovingStream>& streams,
                                   const Move& move) {
  const UnixTime bearable = move.latest() + longest_lease_in(ledger, move.lease);
  const Records counters = source.read_all(Ledger::all_counters_prefix);
  std::set<std::string> in_use;
  std::vector<StreamLevels> levels;
  StoreEditor::Steps steps;
  for (const MovingStream& stream : streams) {
    for (const std::string& name : stream.names) steps.push_back(store_name(stream, name));
    if (stream.stored.has_ranges()) {
      steps.push_back(copy_ceilings(ledger, stream, move, bearable, in_use));
    } else {
      levels.push_back(levels_to_copy(counters, ledger.meta(), stream, move));
    }
  }
  destination.change_all(steps);
  const std::set<std::string> raised = raise_counters(destination, levels);
  steps.clear();
  for (const MovingStream& stream : streams) {
    if (!stream.stored.has_ranges())
      steps.push_back(void_blocks(stream, move, raised.contains(stream.to_key), in_use));
  }
  destination.change_all(steps);
  return in_use;
}

void admit_streams(StoreEditor& destination, const std::vector<MovingStream>& streams,
                   const Move& move) {
  StoreEditor::Steps steps;
  for (const MovingStream& stream : streams) steps.push_back(admit_stream(stream, move));
  const Ledger ledger = destination.read({Ledger::stream_key("")});
  for (const auto& [key, record] : ledger.streams()) {
    if (record.is_set_aside) steps.push_back(reactivate_counter(key));
  }
  destination.change_all(steps);
}

void link_clusters(StoreEditor& destination, const Cluster& source, const Move& move) {
  destination.change({}, [&](const Ledger& ledger) -> Transaction {
    Cluster cluster = ledger.cluster();
    for (const auto* ids : {&source.adopted, &source.replaced})
      cluster.adopted.insert(ids->begin(), ids->end());
    cluster.adopted.insert(move.from);
    cluster.adopted.erase(cluster.id);
    return {.writes = {{Ledger::cluster_key, encode(cluster)}}};
  });
}

void finish_move(StoreEditor& destination, const Ledger& source, const Move& move) {
  copy_hosts(destination, source);
  free_everything(destination, move.from_files ? ceiling_of_unknown_hosts(move, true) : UnixTime{},
                  move.from_files);
  destination.change({}, [&](const Ledger& ledger) -> Transaction {
    Cluster cluster = ledger.cluster();
    if (cluster.arriving == move.from || cluster.arriving_from_files) cluster.end_move_in();
    return {.writes = {{Ledger::cluster_key, encode(cluster)}}};
  });
}

void finish_without_source(StoreEditor& destination, const MoveRequest& request) {
  const bool had_files = destination.read({}).cluster().arriving_from_files;
  free_everything(destination, ceiling_of_unknown_hosts(request, had_files), had_files);
  destination.change({}, [&](const Ledger& ledger) -> Transaction {
    Cluster cluster = ledger.cluster();
    // Hosts that remember a move which the store has lost take this as the sign that it has ended.
    const ClusterId remembered = request.host.host_state.arriving;
    if (remembered != ClusterId::none &&
        (cluster.arriving == ClusterId::none || cluster.arriving == Cluster::awaited))
      cluster.adopted.insert(remembered);
    cluster.end_move_in();
    return {.writes = {{Ledger::cluster_key, encode(cluster)}}};
  });
}

}  // namespace snowgun
