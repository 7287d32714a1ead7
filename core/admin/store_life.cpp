#include "core/admin/store_life.h"

#include <algorithm>
#include <utility>

#include "core/base/errors.h"
#include "core/records/cluster_id.h"
#include "core/store/lost_positions.h"
#include "core/store/recovery.h"
#include "core/store/stream_names.h"
#include "core/store/tenures.h"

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

// Or a host could not take back a range that the backup shows as another's.
void close_every_tenure(StoreEditor& store) {
  const auto plan = [](const Ledger& ledger) {
    Transaction closing;
    for (const auto& [token, tenure] : ledger.tenures()) {
      if (closing.writes.size() + 2 > StoreEditor::most_writes / 2 ||
          closing.bytes() > max_written_bytes / 2)
        break;
      closing.join(plan_closing(ledger, {token}));
    }
    return closing;
  };
  while (store.change({Ledger::tenure_key(""), Ledger::live_key("")}, plan)) {
  }
}

// So that they are missed, even if the daemon of this host never reports in.
void remember_hosts(StoreEditor& store, const HostState& host_state) {
  std::set<std::string> streams;
  for (const auto& [name, served] : host_state.streams) streams.insert(served.key);
  const auto plan = [&](const Ledger& ledger) {
    return plan_remembering(ledger, host_state.peers, streams);
  };
  while (store.change({Ledger::hosts_prefix}, plan)) {
  }
}

std::set<std::string> raise_counter_streams(StoreEditor& store, const CommandContext& context) {
  HostState host_state = context.host_state;
  const Ledger ledger = store.read(StoreEditor::everything(host_state.host));
  note_losses(host_state, ledger);
  const Cluster cluster = recovered_cluster(ledger, context);
  StoreEditor::Steps raisings;
  for (const auto& [key, record] : ledger.streams()) {
    if (record.has_counters() && record.tenants == 0) raisings.push_back(raise_to_own_counter(key));
  }
  store.change_all(raisings);
  std::set<std::string> raised;
  if (host_state.store != context.store.name) return raised;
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
      if (!lost || !lost->can_be_raised) return Transaction{};
      raised.insert(lost->key);
      return plan_raising(now, *lost, false);
    });
  }
  return raised;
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

Recovered recover_store(StoreEditor& store, const CommandContext& context,
                        const Recovery& recovery) {
  const bool is_ours = context.host_state.store == context.store.name;
  const std::int64_t cover_ms =
      std::max<std::int64_t>(recovery.cover / 1ms, is_ours ? context.host_state.cover_ms : 0);
  const StoreEditor::Keys everything = StoreEditor::everything(context.host_state.host);
  // The mark keeps hosts out until the last write, even if the command is interrupted.
  store.change(everything, [&](const Ledger& ledger) {
    recovered_cluster(ledger, context);  // it may refuse
    return plan_rollback_mark(ledger, "store recover", context.now, cover_ms);
  });
  Recovered done{.raised = raise_counter_streams(store, context)};
  if (store.read({}).meta().cover.ms > 0) {
    close_every_tenure(store);
    if (is_ours) remember_hosts(store, context.host_state);
  }
  store.change(everything, [&](const Ledger& ledger) {
    done.cluster = recovered_cluster(ledger, context);
    Meta& meta = done.meta = ledger.meta();
    const UnixTime sure_floor =
        std::max(recovery.floor, is_resting(meta, {}) ? meta.recovery.sure_floor : meta.floor);
    meta.skipped += std::min(recovery.margin, UINT64_MAX - meta.skipped);
    meta.counters_rest_until = recovery.counters_rest_until;
    // Hosts may remember generations that the rollback has erased, so counting on is not enough.
    meta.generation = std::max<std::uint64_t>(meta.generation + 1, unix_ms(recovery.floor));
    meta.rolled_back = false;
    meta.floor = std::max(meta.floor, recovery.floor + meta.cover.ms * 1ms);
    if (meta.cover.ms > 0) meta.cover.generation = meta.generation;
    meta.recovery = {.generation = meta.generation,
                     .cover_ms = meta.cover.ms,
                     .sure_floor = sure_floor,
                     .noticed_at = std::exchange(meta.noticed_at, {}),
                     .awaits_hosts = meta.cover.ms > 0};
    Transaction renewal{.writes = {{Ledger::meta_key, encode(meta)}}};
    if (done.cluster.id != ClusterId::none)
      renewal.writes.push_back({Ledger::cluster_key, encode(done.cluster)});
    for (const std::string& token : missing_owners(ledger))
      renewal.writes.push_back(
          {Ledger::tenure_key(token), encode(Tenure{.ceiling = recovery.floor, .open = false})});
    return renewal;
  });
  return done;
}

UnixTime account_for_hosts(StoreEditor& store, UnixTime floor) {
  Meta meta;
  store.change({Ledger::lead_key}, [&](const Ledger& ledger) -> Transaction {
    if (needs_recovery(ledger))
      throw Error("the store has been rolled back; run `snowgun store recover` first");
    meta = ledger.meta();
    if (!is_resting(meta, {})) return {};
    meta.floor = std::min(meta.floor, std::max(meta.recovery.sure_floor, floor));
    meta.recovery.awaits_hosts = false;
    meta.recovery.is_accounted_for = true;
    return {.writes = {{Ledger::meta_key, encode(meta)}}};
  });
  return meta.floor;
}

bool lacks_commits_of(const Ledger& copy, const Ledger& original) {
  return std::ranges::any_of(original.tenures(), [&](const auto& entry) {
    return copy.commits_of(entry.second.host) < entry.second.commits;
  });
}

}  // namespace snowgun
