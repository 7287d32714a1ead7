#include "core/admin/move/move.h"

#include "core/admin/ceilings.h"
#include "core/admin/move/destination.h"
#include "core/admin/move/overlap.h"
#include "core/admin/move/source.h"
#include "core/base/errors.h"
#include "core/base/text.h"
#include "core/records/cluster_id.h"
#include "core/store/earlier_runs.h"
#include "core/store/lost_positions.h"

namespace snowgun {
namespace {

constexpr const char* finished_text = "The move is finished.\n";
constexpr const char* files_left_text =
    "Workers that other hosts with file stores may have are kept back. Move those hosts too. When "
    "none is left, run `snowgun store adopt --last`.\n";
constexpr const char* others_left_text =
    "It has moved already. Other hosts of the old store have not: run `snowgun store adopt` on "
    "each. If none is left, run it here with --from-config and a file that names that store.\n";

bool finishes(const Ledger& source, const Ledger& destination, const Move& move,
              const std::vector<MovingStream>& streams) {
  if (!move.from_files) return source.cluster().sealed || hosts_staying(source, move.host).empty();
  const Cluster& cluster = destination.cluster();
  if (move.last) return true;
  if (cluster.arriving_from_files && cluster.arriving != move.from) return false;
  // A cluster that is in service already is not held back for one more host.
  if (cluster.arriving == ClusterId::none && !cluster.sealed && !is_unserved(destination))
    return true;
  return was_alone(move, streams);
}

HostState join_store(StoreEditor& destination, const MoveRequest& request, HostState host_state) {
  // A host with no commits would be taken for a new one, which any store accepts.
  const auto keys = StoreEditor::everything(host_state.host);
  destination.change(keys, [&](const Ledger& ledger) -> Transaction {
    if (ledger.commits_of(host_state.host) > 0) return {};
    return {.writes = {{Ledger::retired_under(host_state.host) + '1',
                        encode(Tenure{host_state.host, request.name, 1, {}, {}, false})}}};
  });
  const Ledger ledger = destination.read(keys);
  std::erase_if(host_state.counters,
                [&](const auto& each) { return each.second.starts_with(host_state.store + ' '); });
  // Commits are counted afresh here, and only a backup with a later one is sure to have the move.
  for (auto& [key, reserved] : host_state.reserved) {
    for (ReservedMark& mark : reserved.marks) mark.commit = ledger.commits_of(host_state.host) + 1;
  }
  host_state.store = request.host.store.name;
  host_state.address = request.host.store.address;
  host_state.cluster = ledger.cluster().id;
  host_state.arriving = ledger.cluster().arriving;
  host_state.successor = {};
  host_state.token.clear();
  host_state.line.clear();
  host_state.peers.clear();
  host_state.cover_ms = ledger.meta().cover.ms;
  host_state.generation = ledger.meta().generation;
  host_state.commits = ledger.commits_of(host_state.host);
  host_state.committed_at = request.host.now;
  return host_state;
}

std::string joined_text(const MoveRequest& request, ClusterId id) {
  return fmt::format("This host belongs to the store {}.\n", request.host.store.describe(id));
}

std::string describe_step(const Ledger& source, const Move& move, std::size_t streams) {
  std::string text = fmt::format("Streams carried over from the store {}: {}.\n",
                                 move.source.describe(move.from), streams);
  if (move.finishes)
    return text + "That store is sealed, and serves no host again.\n" + finished_text;
  if (move.from_files) return text + files_left_text;
  return text +
         fmt::format(
             "Still to move: {}. Their counters are now served only by hosts that have moved.\n",
             join(hosts_staying(source, move.host))) +
         note_on_hosts_out_of_touch(source, move.host);
}

MoveOutcome carry_out(StoreEditor& source, StoreEditor& destination, const MoveRequest& request) {
  const auto keys = StoreEditor::everything(request.host.host_state.host);
  Ledger there = source.read(keys);
  const Ledger here = destination.read(keys);
  Random random(request.seed);
  const auto id_of = [&](const Ledger& ledger) {
    return ledger.cluster().id != ClusterId::none ? ledger.cluster().id : random_cluster_id(random);
  };
  Move move{request, id_of(there), id_of(here), has_moved(here, request.host)};
  move.finishes = !move.from_files && finishes(there, here, move, {});
  check_source(there, here, move);
  check_destination(there, here, move);
  std::vector<MovingStream> streams = moving_streams(there, here, move);
  move.finishes = finishes(there, here, move, streams);
  if (move.from_files && !move.last) check_share_of_files(here, move, streams);

  source.change({}, [&](const Ledger& ledger) {
    if (ledger.cluster().id != ClusterId::none && ledger.cluster().id != move.from)
      throw Error("the old store has changed meanwhile; try again");
    return plan_cluster_id(ledger, {}, move.from, move.host.now);
  });
  begin_move(destination, here, there.meta(), move);
  const bool goes_on = there.cluster().successor == move.to && here.cluster().arriving == move.from;
  if (!move.finishes && !move.from_files && !goes_on)
    check_unused(destination.read(), move, streams);

  // Copied before as well as after, so that counters are out of service only for what has changed.
  MoveOutcome outcome{.raised = copy_streams(destination, source, there, streams, move)};
  hand_over(source, move, streams);
  there = source.read(keys);
  streams = moving_streams(there, destination.read(), move);
  outcome.raised.merge(copy_streams(destination, source, there, streams, move));
  link_clusters(destination, there.cluster(), move);
  admit_streams(destination, streams, move);
  if (move.finishes) finish_move(destination, there, move);
  if (!move.finishes) check_room(destination.read(), move);
  if (!move.has_moved) {
    HostState host_state = move.host.host_state;
    note_losses(host_state, there);
    outcome.host_state = join_store(destination, move, std::move(host_state));
    outcome.host_state->ceiling = last_ceiling(move.host.host_state, there);
  }
  // An id that is only rehearsed would mislead whoever pinned it.
  const ClusterId shown = destination.is_rehearsal() ? here.cluster().id : move.to;
  outcome.text = joined_text(move, shown) + describe_step(there, move, streams.size());
  if (move.finishes) {
    outcome.brought = earlier_runs(there);
    for (const std::string& name : earlier_runs(here)) outcome.brought.erase(name);
  }
  if (!outcome.brought.empty()) {
    outcome.text += fmt::format(
        "Not known to be dead: {}. None can repeat an id, but `snowgun advance` will wait for each "
        "until you `snowgun forget` it.\n",
        join(outcome.brought));
  }
  return outcome;
}

// The destination has all that the host's store had, and that store is gone or has moved on.
bool needs_no_source(const StoreEditor& source, const Ledger& destination,
                     const HostState& host_state) {
  const Cluster& cluster = destination.cluster();
  if (!cluster.adopted.contains(host_state.cluster) || cluster.arriving == host_state.cluster ||
      cluster.successor != ClusterId::none || destination.meta().rolled_back) {
    return false;
  }
  try {
    const Cluster old = source.read({}).cluster();
    return old.id != host_state.cluster || (old.sealed && old.successor != cluster.id);
  } catch (const Error&) {
    return true;
  }
}

}  // namespace

bool has_moved(const Ledger& destination, const CommandContext& host) {
  return standing_by_history(destination, host.host_state, host.store) == Standing::member;
}

MoveOutcome move_host(StoreEditor& source, StoreEditor& destination, const MoveRequest& request) {
  const Ledger here = destination.read();
  require_pinned(here, request.host.store);
  if (needs_no_source(source, here, request.host.host_state)) {
    return {
        join_store(destination, request, request.host.host_state),
        {},
        joined_text(request, here.cluster().id) + "Its old store had been handed over already.\n"};
  }
  StoreEditor trial_source = source.rehearsal();
  StoreEditor trial_destination = destination.rehearsal();
  carry_out(trial_source, trial_destination, request);
  return carry_out(source, destination, request);
}

MoveOutcome review_move(StoreEditor& destination, const MoveRequest& request) {
  const HostState& host_state = request.host.host_state;
  const Ledger ledger = destination.read(StoreEditor::everything(host_state.host));
  const Cluster& cluster = ledger.cluster();
  require_pinned(ledger, request.host.store);
  const Standing standing = standing_in(ledger, host_state, request.host.store);
  const bool lost = standing == Standing::move_lost && host_state.successor == ClusterId::none;
  if (standing != Standing::member && !lost)
    throw Error("{}", explain_standing(standing, ledger, host_state, request.host.store));
  const std::string text =
      host_state.has_served() ? joined_text(request, cluster.id) : "This host has never served.\n";
  if (cluster.arriving == ClusterId::none && !lost)
    return {.text = text + "There is nothing to move.\n"};
  if (!request.last && cluster.arriving_from_files) return {.text = text + files_left_text};
  if (!request.last && !lost && host_state.has_served() && cluster.arriving != Cluster::awaited)
    return {.text = text + others_left_text};
  if (!cluster.arriving_from_files && !(request.last && request.force)) {
    throw Error(
        "the move into this store is not finished. Run `snowgun store adopt` on each host of the "
        "old store. If none is left, run it here with --from-config and a file that names that "
        "store. If that store is lost too, and none of its hosts can run, add --last --force");
  }
  finish_without_source(destination, request);
  return {.text = text + finished_text};
}

}  // namespace snowgun
