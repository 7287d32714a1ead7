#include "core/admin/move/source.h"

#include "core/base/errors.h"
#include "core/base/text.h"
#include "core/records/cluster_id.h"
#include "core/store/claims.h"
#include "core/store/tenures.h"

namespace snowgun {
namespace {

void require_free_to_leave(const Cluster& cluster, const Move& move) {
  if (cluster.arriving != ClusterId::none) {
    throw Error(
        "hosts are still moving into the old store {}; finish that move first, with `snowgun store "
        "adopt --last` and a file that names that store",
        move.source.describe(cluster.id));
  }
  if (cluster.successor != ClusterId::none && cluster.successor != move.to) {
    throw Error(
        "the old store {} is handing over to cluster {}, so this host can move only there; name "
        "that cluster's store in [store]",
        move.source.describe(cluster.id), format_cluster_id(cluster.successor));
  }
}

Error rolled_back_source(const std::string& shown) {
  return Error(
      "the old store {} has been rolled back or wiped, so its ceilings and counters are too low; "
      "run `snowgun store recover` on it first",
      shown);
}

void check_history(const Ledger& source, const Move& move) {
  const HostState& host_state = move.host.host_state;
  const std::string shown = move.source.describe(source.cluster().id);
  const Standing history = standing_by_history(source, host_state, move.source);
  if (history == Standing::stranger) {
    throw ConfigError(
        "this host has served from the store {}, not from {}; give --from-config a file that names "
        "the right one",
        StoreChoice{host_state.store, host_state.address}.describe(host_state.cluster), shown);
  }
  if (source.cluster().sealed) {
    if (history == Standing::member || move.force) return;
    throw Error(
        "the old store {} lacked this host's last writes when it was handed over, so the new one "
        "may repeat its ids; run `snowgun store recover` on the new store, and then add --force "
        "here",
        shown);
  }
  if (history == Standing::rolled_back || needs_recovery(source)) throw rolled_back_source(shown);
}

// A mistake in one host's file must not start the move of a whole fleet.
void check_fleet(const Ledger& source, const Move& move) {
  const std::string staying = join(hosts_staying(source, move.host));
  const std::string note = note_on_hosts_out_of_touch(source, move.host);
  const std::string more = note.empty() ? "" : ". " + std::string(trim(note));
  if (move.last)
    throw Error("this host is not the last: the old store is still used by {}{}", staying, more);
  if (move.to_files) {
    throw Error(
        "the old store is still used by {}, and a file store could not keep its ids apart from "
        "theirs; put [store] back, or stop them first{}",
        staying, more);
  }
  if (move.host.store.pinned == ClusterId::none) {
    throw Error(
        "the store {1} is still used by {0}. If this host's [store] is a mistake, put it back. To "
        "move the whole fleet, run `snowgun store init`, and set store.cluster to the id that it "
        "prints. To reuse only this machine, give it a new state directory{2}",
        staying, move.source.describe(source.cluster().id), more);
  }
}

// The host's daemon has stopped or is refusing, so its tenure is over.
void close_own_tenure(StoreEditor& source, const Move& move) {
  source.change(StoreEditor::everything(), [&](const Ledger& ledger) {
    return plan_leaving_store(ledger, move.host.host_state, "");
  });
}

// Hosts' writes that were planned before this cannot land after it.
void record_successor(StoreEditor& source, const Move& move, bool seals) {
  source.change({}, [&](const Ledger& ledger) -> Transaction {
    Cluster cluster = ledger.cluster();
    require_free_to_leave(cluster, move);
    if (cluster.sealed) return {};
    cluster.successor = move.to;
    cluster.sealed = seals;
    return {.writes = {touch_meta(ledger), {Ledger::cluster_key, encode(cluster)}}};
  });
}

StoreEditor::Step give_up(const Move& move, const MovingStream& stream) {
  return StoreEditor::edit_stream(stream.from_key, [&](StreamRecord& record, const Ledger& ledger) {
    if (record.state != StreamState::active) return;
    if (record.has_counters()) {
      record.state = StreamState::elsewhere;
    } else {
      record = plan_claim(ledger, stream.spec_under(stream.from_key), Holding::other_store,
                          move.cores, move.host.now, move.latest())
                   .record;
    }
  });
}

// Earlier runs do not hold up a move. The destination gets their ceilings, and is told of them.
std::set<std::string> others_out_of_touch(const Ledger& source, const CommandContext& host) {
  const std::string own = host.host_state.is_copy ? "" : host.host_state.host;
  std::set<std::string> names;
  for (const auto& [id, name] : hosts_out_of_touch(source, host.now)) {
    if (id != own) names.insert(name);
  }
  return names;
}

}  // namespace

std::string note_on_hosts_out_of_touch(const Ledger& source, const CommandContext& host) {
  const std::set<std::string> names = others_out_of_touch(source, host);
  if (names.empty()) return "";
  return fmt::format(
      "These have no lease in the old store, but may be serving: {}. {}. Its FILE must name the "
      "old store. On a host that has moved, add --force, and then run `snowgun store adopt "
      "--from-config FILE`.\n",
      join(names), what_is_dead);
}

std::set<std::string> hosts_staying(const Ledger& source, const CommandContext& host) {
  const HostState& host_state = host.host_state;
  std::set<std::string> names = others_out_of_touch(source, host);
  for (const auto& [token, tenure] : source.tenures()) {
    if (source.is_running(token) && (host_state.is_copy || tenure.host != host_state.host))
      names.insert(printable(tenure.name));
  }
  return names;
}

void check_source(const Ledger& source, const Ledger& destination, const Move& move) {
  const Cluster& cluster = source.cluster();
  if (cluster.id != ClusterId::none && cluster.id == destination.cluster().id) {
    throw Error(
        "both stores are cluster {}, so they are one, or one is a copy of the other; a move needs "
        "a store of its own. If this one was wiped or restored, run `snowgun store recover`",
        format_cluster_id(cluster.id));
  }
  if (!move.has_moved) {
    check_history(source, move);
  } else if (move.from_files || (cluster.id == ClusterId::none && source.streams().empty())) {
    throw ConfigError("--from-config: the store {} has nothing that this host could bring",
                      move.source.describe(cluster.id));
  } else if (needs_recovery(source) && !cluster.sealed) {
    throw rolled_back_source(move.source.describe(cluster.id));
  }
  require_free_to_leave(cluster, move);
  if (!move.finishes && !move.from_files) check_fleet(source, move);
}

void hand_over(StoreEditor& source, const Move& move, const std::vector<MovingStream>& streams) {
  const bool seals = move.finishes || move.from_files;
  if (!move.has_moved) close_own_tenure(source, move);
  const bool begins = source.read({}).cluster().successor == ClusterId::none;
  record_successor(source, move, seals);
  if (seals) return;
  // Until they know of the move, a client of the new store would take them for strangers.
  if (begins && !source.is_rehearsal()) wait_for_live_hosts(source, move.pause);
  const Ledger stored = source.read({Ledger::stream_key("")});
  StoreEditor::Steps steps;
  for (const MovingStream& stream : streams) {
    if (stream.spec != nullptr && stored.stream(stream.from_key) != nullptr)
      steps.push_back(give_up(move, stream));
  }
  source.change_all(steps);
  source.change({},
                [](const Ledger& ledger) { return Transaction{.writes = {touch_meta(ledger)}}; });
}

}  // namespace snowgun
