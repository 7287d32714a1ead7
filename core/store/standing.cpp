#include "core/store/standing.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "core/base/text.h"
#include "core/records/cluster_id.h"
#include "core/store/recovery.h"

namespace snowgun {
namespace {

// A state that does not say has its ceiling at most a lease after it.
UnixTime last_commit_of(const HostState& host_state) {
  return host_state.committed_at != UnixTime{}
             ? host_state.committed_at
             : host_state.ceiling - std::chrono::milliseconds(host_state.lease_ms);
}

std::uint64_t generation_in(const Ledger& ledger) {
  return ledger.has_meta() ? ledger.meta().generation : 0;
}

bool lacks_commits(const Ledger& ledger, const HostState& host_state) {
  if (generation_in(ledger) != host_state.generation)
    return generation_in(ledger) < host_state.generation;
  // The count may be in a record that this release cannot read.
  return ledger.commits_of(host_state.host) < host_state.commits &&
         !ledger.unreadable().contains(Ledger::tenure_key(host_state.token)) &&
         !ledger.has_unreadable_under(Ledger::retired_under(host_state.host));
}

// For a store that does not have the cluster id that the host remembers.
Standing without_own_id(const Ledger& ledger, const HostState& host_state, ClusterId pinned) {
  const Cluster& cluster = ledger.cluster();
  const bool recovered = generation_in(ledger) > host_state.generation;
  if (cluster.id != ClusterId::none && cluster.id == host_state.successor)
    return Standing::stranger;
  if (cluster.replaced.contains(host_state.cluster))
    return recovered ? Standing::member : Standing::rolled_back;
  const bool related = cluster.adopted.contains(host_state.cluster) ||
                       cluster.arriving == host_state.cluster ||
                       cluster.successor == host_state.cluster;
  const bool has_id = cluster.id != ClusterId::none;
  if (related || (has_id && cluster.made <= last_commit_of(host_state))) return Standing::stranger;
  // An id that the operator has pinned was made on purpose, and not by a wipe.
  if (!recovered)
    return has_id && pinned == cluster.id ? Standing::stranger : Standing::rolled_back;
  // A generation is the time of its recovery, in milliseconds. An earlier one was not meant for us.
  const auto last_commit = static_cast<std::uint64_t>(unix_ms(last_commit_of(host_state)));
  return generation_in(ledger) > last_commit ? Standing::member : Standing::stranger;
}

// Recovery raises ceilings and counters, but cannot tell what the other store has been given.
bool may_have_lost_a_move(const Ledger& ledger, const HostState& host_state) {
  const Cluster& cluster = ledger.cluster();
  if (!host_state.has_served() || ledger.meta().generation == host_state.generation) return false;
  return has_lost_move_in(cluster, host_state) || (host_state.successor != ClusterId::none &&
                                                   !cluster.adopted.contains(host_state.successor));
}

std::string explain_stranger(const Cluster& cluster, const HostState& host_state,
                             const StoreChoice& store) {
  const bool pins_old = store.pinned != ClusterId::none && store.pinned == host_state.cluster;
  return fmt::format(
      "this host has served from the store {}, but its file names {}, where it could repeat ids; "
      "put [store] back as it was, or to move the host on purpose, {}run `snowgun store adopt "
      "--config FILE`",
      StoreChoice{host_state.store, host_state.address}.describe(host_state.cluster),
      store.describe(cluster.id), pins_old ? "remove store.cluster and " : "");
}

std::string explain_no_store(const Cluster& cluster, const StoreChoice& store) {
  if (store.name != file_store_name) {
    return fmt::format(
        "there is no store {}. If the cluster is new, make one with `snowgun store init --config "
        "FILE`. If it has served before, a new store would repeat its ids: correct [store], or if "
        "the store was wiped, run `snowgun store recover --config FILE` on a host that has served",
        store.describe({}));
  }
  return fmt::format(
      "there is no store in the state directory {0}{1}. If this host is new, make one with "
      "`snowgun store init --config FILE --state-dir {0}`. If it has served before, a new store "
      "would repeat its ids: name its own directory with state_dir or --state-dir, or if that is "
      "lost, run `snowgun store recover --config FILE --state-dir {0}`",
      printable(store.state_dir),
      cluster.is_demonstration ? ", only what a daemon with no configuration left there" : "");
}

std::vector<std::string_view> endpoints_in(const StoreAddress& address) {
  const auto shown = address.find("shown");
  return shown == address.end() ? std::vector<std::string_view>() : split(shown->second, ", ");
}

}  // namespace

bool StoreChoice::is_at(const StoreAddress& other) const {
  const auto ours = endpoints_in(address);
  const auto theirs = endpoints_in(other);
  return ours == theirs || std::ranges::find_first_of(ours, theirs) != ours.end();
}

std::string StoreChoice::describe(ClusterId id) const {
  std::string text = quote(name);
  if (const auto shown = address.find("shown"); shown != address.end())
    text += " at " + printable(shown->second);
  return id == ClusterId::none ? text : fmt::format("{} (cluster {})", text, format_cluster_id(id));
}

Standing standing_by_history(const Ledger& ledger, const HostState& host_state,
                             const StoreChoice& store) {
  const Cluster& cluster = ledger.cluster();
  if (!host_state.has_served()) return Standing::member;
  if (host_state.store != store.name) return Standing::stranger;
  if (host_state.cluster != ClusterId::none && host_state.cluster != cluster.id)
    return without_own_id(ledger, host_state, store.pinned);
  // To a state with no cluster id, an older store that has never heard of it is not its own.
  if (host_state.cluster == ClusterId::none && cluster.id != ClusterId::none &&
      ledger.commits_of(host_state.host) == 0 && cluster.made <= last_commit_of(host_state)) {
    return Standing::stranger;
  }
  return lacks_commits(ledger, host_state) ? Standing::rolled_back : Standing::member;
}

bool is_restored(const Ledger& ledger) { return !ledger.lead().can_follow(ledger.cluster().lead); }

bool needs_recovery(const Ledger& ledger) {
  return ledger.meta().rolled_back || is_restored(ledger) || is_recovered_in_haste(ledger);
}

UnixTime last_ceiling(const HostState& host_state, const Ledger& ledger) {
  const Tenure* stored = ledger.tenure(host_state.token);
  const bool is_behind = host_state.store == file_store_name && stored != nullptr &&
                         stored->commits > host_state.commits;
  return is_behind ? std::max(host_state.ceiling, stored->ceiling) : host_state.ceiling;
}

bool has_lost_move_in(const Cluster& cluster, const HostState& host_state) {
  if (host_state.arriving == ClusterId::none || cluster.arriving != ClusterId::none) return false;
  return host_state.arriving == Cluster::awaited ? cluster.adopted.empty()
                                                 : !cluster.adopted.contains(host_state.arriving);
}

bool is_unserved(const Ledger& ledger) {
  const Cluster& cluster = ledger.cluster();
  const bool waits = cluster.arriving == Cluster::awaited;
  // A tenure that states no lease was stored by a host that knew nothing of waiting.
  const auto has_waited = [&](const auto& each) { return waits && each.second.lease_ms > 0; };
  return ledger.meta().generation == Meta{}.generation && cluster.adopted.empty() &&
         (waits || !cluster.is_moving()) && ledger.unreadable().empty() &&
         std::ranges::all_of(ledger.tenures(), has_waited);
}

Transaction plan_awaiting(const Ledger& ledger, ClusterId fresh, UnixTime now) {
  Cluster cluster = ledger.cluster();
  if (!is_unserved(ledger) || cluster.is_moving()) return {};
  if (cluster.id == ClusterId::none) cluster = {fresh, now};
  cluster.arriving = Cluster::awaited;
  return {.writes = {{Ledger::cluster_key, encode(cluster)}}};
}

bool is_made(const Ledger& ledger, const StoreChoice& store) {
  const Cluster& cluster = ledger.cluster();
  return (ledger.has_meta() || cluster.id != ClusterId::none) &&
         (!cluster.is_demonstration || store.is_demonstration);
}

Standing standing_in(const Ledger& ledger, const HostState& host_state, const StoreChoice& store) {
  const Standing standing = standing_by_history(ledger, host_state, store);
  const Cluster& cluster = ledger.cluster();
  // A pin shows that a shared store exists somewhere, which leaves only a mistake in its address.
  const bool may_be_new = store.pinned == ClusterId::none || store.name == file_store_name;
  if (standing == Standing::member && may_be_new && !is_made(ledger, store))
    return Standing::no_store;
  if (store.pinned != ClusterId::none && store.pinned != cluster.id) {
    // A host of the pinned cluster must still report its wipe, and restore its id after recovery.
    const bool is_ours = store.pinned == host_state.cluster && standing != Standing::stranger;
    if (!is_ours || (standing == Standing::member && cluster.id != ClusterId::none))
      return Standing::not_pinned;
  }
  if (standing == Standing::stranger) return standing;
  if (cluster.sealed) return Standing::left_behind;
  if (standing == Standing::rolled_back || needs_recovery(ledger) ||
      is_recovered_in_haste(ledger, host_state))
    return Standing::rolled_back;
  return may_have_lost_a_move(ledger, host_state) ? Standing::move_lost : Standing::member;
}

std::string explain_standing(Standing standing, const Ledger& ledger, const HostState& host_state,
                             const StoreChoice& store) {
  const Cluster& cluster = ledger.cluster();
  switch (standing) {
    case Standing::member: return "";
    case Standing::rolled_back:
      return fmt::format("the store {} has been rolled back; run `snowgun store recover`",
                         store.describe(cluster.id));
    case Standing::no_store: return explain_no_store(cluster, store);
    case Standing::stranger: return explain_stranger(cluster, host_state, store);
    case Standing::not_pinned:
      if (host_state.cluster == store.pinned && host_state.store != store.name)
        return explain_stranger(cluster, host_state, store);
      return fmt::format(
          "store.cluster is {}, but the store {} has {}", format_cluster_id(store.pinned),
          store.describe({}),
          cluster.id == ClusterId::none
              ? "no cluster id; check the namespace and the endpoints in [store]"
              : fmt::format("the cluster id {}; correct [store]", format_cluster_id(cluster.id)));
    case Standing::left_behind:
      return fmt::format(
          "the store {} has been handed over to cluster {}; name that cluster's store in [store], "
          "and run `snowgun store adopt --config FILE`",
          store.describe(cluster.id), format_cluster_id(cluster.successor));
    case Standing::move_lost: break;
  }
  return fmt::format(
      "the store {} was recovered during a move, and may not know what the other store serves; "
      "finish the move, as \"A restore during a move\" in the manual's page on moving says",
      store.describe(cluster.id));
}

Transaction plan_rollback_mark(const Ledger& ledger, const std::string& noticed_by, UnixTime now,
                               std::int64_t cover_ms) {
  Meta marked = ledger.meta();
  if (marked.rolled_back && marked.cover.ms >= cover_ms) return {};
  if (!std::exchange(marked.rolled_back, true)) {
    marked.noticed_by = printable(noticed_by);
    marked.noticed_at = now;
  }
  marked.note_cover(cover_ms);
  return {.writes = {{Ledger::meta_key, encode(marked)}}};
}

Transaction plan_cluster_id(const Ledger& ledger, ClusterId remembered, ClusterId fresh,
                            UnixTime now) {
  Cluster cluster = ledger.cluster();
  if (cluster.id == ClusterId::none) {
    cluster = {remembered != ClusterId::none ? remembered : fresh, now};
  } else if (remembered != ClusterId::none && remembered != cluster.id) {
    cluster.replaced.insert(remembered);
  }
  if (cluster.lead.log.empty()) cluster.lead = ledger.lead();
  if (encode(cluster) == encode(ledger.cluster())) return {};
  return {.writes = {{Ledger::cluster_key, encode(cluster)}}};
}

}  // namespace snowgun
