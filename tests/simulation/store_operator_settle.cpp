// How the operator puts everything right once the faults are over, doing as the messages say.
#include "tests/simulation/store_operator.h"

namespace snowgun::simulation {

// What the refusals of `store adopt` tell the operator to do.
void StoreOperator::clear_the_way() {
  const Cluster target = target_->cluster();
  const Cluster home = fleet_.home != nullptr ? fleet_.home->cluster() : Cluster{};
  StoreEditor editor = fleet_.editor_of(*target_);
  if (!target.sealed && editor.read({}).meta().rolled_back) {
    recover(editor, {{}, target_->choice(), fleet_.world.true_time()});
    fleet_.world.highest_position = 2 * fleet_.world.highest_position + 1;
  }
  // It has been restored to the middle of a move that ended long ago.
  if (fleet_.home != nullptr && home.sealed && target.arriving != ClusterId::none &&
      target.arriving != home.id && !target.sealed) {
    MoveRequest request = request_for(fleet_.any_host(), *target_, true, true);
    request.host.host_state = {};
    fleet_.attempt("store adopt --last", [&] { review_move(editor, request); });
  }
  // A restore has brought back an earlier move, or made the cluster forget where it came from.
  const bool is_barred =
      home.arriving != ClusterId::none || (target.sealed && !home.adopted.contains(target.id));
  if (!is_barred || fleet_.home == nullptr || home.successor != ClusterId::none) return;
  for (Host& host : fleet_.hosts) {
    if (&fleet_.store_of(host) == fleet_.home) continue;
    fleet_.stop(host);
    host.replace_disk({});
  }
  target_ = nullptr;
}

// A host that slept through a whole move can no longer join, if a restore has erased that move.
void StoreOperator::replace_sleepers() {
  if (fleet_.restored_at < 0ns || fleet_.home == nullptr) return;
  for (Host& host : fleet_.hosts) {
    const SimulatedStore& own = fleet_.store_of(host);
    if (&own == fleet_.home || &own == target_ || !own.cluster().sealed) continue;
    fleet_.stop(host);
    host.replace_disk({});
    // If it was started on the fleet's store, it took that for its own after a wipe.
    SimulatedStore& store = target_ != nullptr ? *target_ : *fleet_.home;
    const Meta meta = store.read_ledger().meta();
    if (!meta.rolled_back || meta.noticed_by != host.name() || store.cluster().sealed) continue;
    StoreEditor editor = fleet_.editor_of(store);
    recover(editor, {{}, store.choice(), fleet_.world.true_time()});
    fleet_.world.highest_position = 2 * fleet_.world.highest_position + 1;
  }
}

bool StoreOperator::settle() {
  fleet_.withheld.clear();
  replace_sleepers();
  if (target_ != nullptr) {
    // With every host stopped until the end, each may call itself the last.
    const bool offline = ++rounds_ > 2;
    for (Host& host : fleet_.hosts) {
      if (offline || &fleet_.store_of(host) != target_) fleet_.stop(host);
    }
    const ClusterId pinned = target_->is_local() ? ClusterId::none : init(*target_);
    for (Host& host : fleet_.hosts) {
      SimulatedStore& own = fleet_.store_of(host);
      fleet_.edit(host, *target_, pinned != ClusterId::none ? pinned : target_->cluster().id);
      if (&own != target_ && host.disk().has_served())
        adopt(host, own, own.is_local() && (offline || is_last_file_host(host)), true);
    }
    finish_move();
    if (target_ != nullptr) clear_the_way();
    return false;
  }
  bool settled = true;
  for (Host& host : fleet_.hosts) {
    SimulatedStore& store = fleet_.home != nullptr ? *fleet_.home : fleet_.file_store_of(host);
    fleet_.edit(host, store, host.disk().has_served() ? ClusterId::none : store.cluster().id);
    const HostFile* running = host.running();
    if (running != nullptr &&
        (running->store != &store || running->streams != host.file.streams ||
         (running->pinned != ClusterId::none && running->pinned != store.cluster().id)))
      fleet_.stop(host);
    host.resume();
    // A restore may have brought back a move that had been finished.
    StoreEditor editor = fleet_.editor_of(store);
    const Ledger ledger = editor.read(StoreEditor::everything(host.disk().host));
    if (!ledger.cluster().is_moving() &&
        standing_in(ledger, host.disk(), store.choice()) != Standing::move_lost)
      continue;
    settled = false;
    if (host.disk().successor != ClusterId::none && !ledger.cluster().is_moving()) {
      fleet_.stop(host);
      host.replace_disk({});
      continue;
    }
    if (former_ == nullptr || !adopt(host, *former_, false, true))
      fleet_.attempt("store adopt --last",
                     [&] { review_move(editor, request_for(host, store, true, true)); });
  }
  return settled;
}

}  // namespace snowgun::simulation
