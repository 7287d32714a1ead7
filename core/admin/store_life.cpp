#include "core/admin/store_life.h"

#include <algorithm>
#include <utility>

#include "core/base/errors.h"
#include "core/records/cluster_id.h"
#include "core/store/lost_positions.h"
#include "core/store/stream_names.h"

namespace snowgun {
namespace {

bool comes_from_elsewhere(const CommandContext& context) {
  const HostState& host_state = context.host_state;
  return host_state.has_served() &&
         (host_state.store != context.store.name ||
          (!host_state.address.empty() && !context.store.is_at(host_state.address)));
}

Cluster recovered_cluster(const Ledger& ledger, const CommandContext& context) {
  const auto& [host_state, store, now] = context;
  Cluster cluster = ledger.cluster();
  cluster.is_demonstration = false;
  cluster.lead = ledger.lead();
  const bool same_name = host_state.has_served() && host_state.store == store.name;
  const ClusterId remembered = same_name ? host_state.cluster : ClusterId::none;
  if (cluster.id == ClusterId::none) {
    cluster.id = store.pinned != ClusterId::none ? store.pinned : remembered;
    cluster.made = now;
  } else if (store.pinned != ClusterId::none && store.pinned != cluster.id) {
    // After a wipe, a new host with no pin may have named the store first.
    if (standing_in(ledger, host_state, store) != Standing::rolled_back)
      require_pinned(ledger, store);
    cluster.replaced.insert(std::exchange(cluster.id, store.pinned));
  }
  // `store init` takes a wiped store at a new address for the start of a move.
  if (same_name && host_state.successor == ClusterId::none && cluster.arriving == Cluster::awaited)
    cluster.arriving = {};
  if (same_name && remembered == cluster.id) {
    // The backup may be from an earlier move, whose end must not pass for the end of this one.
    if (host_state.arriving != ClusterId::none && host_state.arriving != cluster.arriving &&
        !cluster.adopted.contains(host_state.arriving))
      cluster.end_move_in();
    if (has_lost_move_in(cluster, host_state)) cluster.arriving = Cluster::awaited;
    if (cluster.successor == ClusterId::none && !cluster.adopted.contains(host_state.successor))
      cluster.successor = host_state.successor;
  }
  // A host that has left for another store knows where this one was handing over to.
  if (cluster.successor == ClusterId::none && cluster.id != ClusterId::none &&
      host_state.arriving == cluster.id)
    cluster.successor = host_state.cluster;
  cluster.sealed = cluster.successor != ClusterId::none;
  if (cluster.sealed)
    cluster.end_move_in();  // of an earlier move, which the backup has brought back
  return cluster;
}

// Workers whose owner's record has gone would stay held for ever. The new floor covers them.
std::set<std::string> missing_owners(const Ledger& ledger) {
  std::set<std::string> missing;
  for (const auto& [name, record] : ledger.streams()) {
    for (const Holding& holding : record.holdings) {
      if (holding.owner.empty() || holding.owner == Holding::other_store ||
          ledger.unchanged(Ledger::tenure_key(holding.owner)).value) {
        continue;
      }
      if (missing.size() + 2 < StoreEditor::most_writes) missing.insert(holding.owner);
    }
  }
  return missing;
}

// For a stream with no tenants. Its `least` then says where it goes on, which tells every host
// whether to raise it.
StoreEditor::Step raise_to_own_counter(const std::string& key) {
  StoreEditor::Step step =
      StoreEditor::edit_stream(key, [key](StreamRecord& record, const Ledger& ledger) {
        if (const auto counter = ledger.counter(key, 0))
          record.raise_least(counter->next_in(ledger.meta()), ledger.meta());
      });
  step.keys.push_back(Ledger::counter_key(key, 0));
  return step;
}

// The mark keeps hosts out until the recovery's last write, even if the command is interrupted.
void raise_counter_streams(StoreEditor& store, const CommandContext& context) {
  HostState host_state = context.host_state;
  const Ledger ledger = store.read(StoreEditor::everything(host_state.host));
  note_losses(host_state, ledger);
  const Cluster cluster = recovered_cluster(ledger, context);
  store.change({}, [](const Ledger& now) { return plan_rollback_mark(now, "store recover"); });
  StoreEditor::Steps raisings;
  for (const auto& [key, record] : ledger.streams()) {
    if (record.has_counters() && record.tenants == 0) raisings.push_back(raise_to_own_counter(key));
  }
  store.change_all(raisings);
  if (host_state.store != context.store.name) return;
  for (const auto& entry : host_state.reserved) {
    const std::string& name = entry.first;
    StoreEditor::Keys records;
    for (const std::string& each : names_reserved(host_state, name))
      records.insert(records.end(),
                     {Ledger::stream_key(each), Ledger::stream_key(key_of(ledger, each))});
    store.change(records, [&](Ledger now) {
      // As the store will be, since the backup may be older than a move.
      if (cluster.id != ClusterId::none) now.set(Ledger::cluster_key, encode(cluster));
      const auto lost = positions_lost(now, host_state, name);
      return lost && lost->can_be_raised ? plan_raising(now, *lost) : Transaction{};
    });
  }
}

}  // namespace

void require_pinned(const Ledger& ledger, const StoreChoice& store) {
  if (store.pinned != ClusterId::none && store.pinned != ledger.cluster().id)
    throw ConfigError("{}", explain_standing(Standing::not_pinned, ledger, {}, store));
}

Cluster init_store(StoreEditor& store, const CommandContext& context, ClusterId fresh) {
  Cluster cluster;
  store.change(StoreEditor::everything(context.host_state.host), [&](const Ledger& ledger) {
    require_pinned(ledger, context.store);
    const bool is_moving = comes_from_elsewhere(context);
    // A new id would make its hosts take it for someone else's, and not for their own after a wipe.
    if (!is_moving && ledger.cluster().id == ClusterId::none &&
        standing_by_history(ledger, context.host_state, context.store) == Standing::rolled_back)
      throw Error(
          "this host has served from the store {}, which has since been wiped or restored; run "
          "`snowgun store recover`",
          context.store.describe({}));
    Transaction naming = is_moving ? plan_awaiting(ledger, fresh, context.now) : Transaction{};
    if (naming.writes.empty() && ledger.cluster().id == ClusterId::none)
      naming = plan_cluster_id(ledger, {}, fresh, context.now);
    cluster = naming.writes.empty()
                  ? ledger.cluster()
                  : decode<Cluster>(*naming.writes.front().value, Ledger::cluster_key);
    if (std::exchange(cluster.is_demonstration, false))
      naming.writes = {{Ledger::cluster_key, encode(cluster)}};
    return naming;
  });
  return cluster;
}

void init_demonstration(StoreEditor& store, const CommandContext& context, ClusterId fresh) {
  store.change(StoreEditor::everything(), [&](const Ledger& ledger) -> Transaction {
    if (standing_in(ledger, context.host_state, context.store) != Standing::no_store) return {};
    const Cluster cluster{.id = fresh, .made = context.now, .is_demonstration = true};
    return {.writes = {{Ledger::cluster_key, encode(cluster)}}};
  });
}

Nanos longest_lease_in(const Ledger& ledger, Nanos least) {
  for (const auto& [token, tenure] : ledger.tenures())
    least = std::max<Nanos>(least, tenure.lease_ms * 1ms);
  return least;
}

Cluster recover_store(StoreEditor& store, const CommandContext& context, const Recovery& recovery) {
  raise_counter_streams(store, context);
  const UnixTime floor = recovery.floor;
  Cluster cluster;
  store.change(StoreEditor::everything(context.host_state.host), [&](const Ledger& ledger) {
    cluster = recovered_cluster(ledger, context);
    Meta meta = ledger.meta();
    meta.skipped += std::min(recovery.margin, UINT64_MAX - meta.skipped);
    meta.counters_rest_until = recovery.counters_rest_until;
    // Hosts may remember generations that the rollback has erased, so counting on is not enough.
    meta.generation = std::max<std::uint64_t>(meta.generation + 1, unix_ms(floor));
    meta.rolled_back = false;
    meta.floor = std::max(meta.floor, floor);
    Transaction renewal{.writes = {{Ledger::meta_key, encode(meta)}}};
    if (cluster.id != ClusterId::none)
      renewal.writes.push_back({Ledger::cluster_key, encode(cluster)});
    for (const std::string& token : missing_owners(ledger))
      renewal.writes.push_back(
          {Ledger::tenure_key(token), encode(Tenure{.ceiling = floor, .open = false})});
    return renewal;
  });
  return cluster;
}

bool lacks_commits_of(const Ledger& copy, const Ledger& original) {
  return std::ranges::any_of(original.tenures(), [&](const auto& entry) {
    return copy.commits_of(entry.second.host) < entry.second.commits;
  });
}

}  // namespace snowgun
