#include "tests/simulation/store_operator.h"

#include <algorithm>

#include "core/base/errors.h"
#include "core/records/cluster_id.h"

namespace snowgun::simulation {
namespace {

StoreEditor direct_editor(MemoryStore& store) {
  return StoreEditor(
      [&store](const Transaction& each) { return store.execute({.transaction = each}, {}); });
}

void free_all_workers(Write& write) {
  if (!write.value || !write.key.starts_with(Ledger::stream_key(""))) return;
  auto record = decode<StreamRecord>(*write.value, write.key);
  for (Holding& holding : record.holdings) {
    if (holding.owner == Holding::other_store) holding.owner.clear();
  }
  write.value = encode(record);
}

void lose_counters(Write& write) {
  if (write.value && write.key.starts_with("counters/")) write.value = encode(CounterRecord{});
}

}  // namespace

void StoreOperator::back_up_or_restore() {
  World& world = fleet_.world;
  SimulatedStore* store = target_ != nullptr && world.random.one_in(2) ? target_ : fleet_.home;
  if (store == nullptr || store->is_local()) return;
  if (world.strikes(Fault::revocation)) store->revoke_any_lease();
  if (world.random.one_in(8)) fleet_.account_for_hosts_in(*store, clearance_);
  if (world.random.one_in(30)) store->backup = store->records();
  if (world.random.one_in(8) && world.tempts(Fault::restore))
    restore(*store, store->backup, Fault::restore);
  if (world.random.one_in(16) && world.tempts(Fault::wipe)) restore(*store, {}, Fault::wipe);
}

void StoreOperator::recover(StoreEditor& editor, const CommandContext& context) {
  recover_store(editor, context,
                {context.now + clearance_, fleet_.world.highest_position + 1,
                 context.now + clearance_, fleet_.common().max_outage});
}

// The manual's procedure: hosts are kept away until recovery, which must report any move.
void StoreOperator::restore(SimulatedStore& store, const Records& records, Fault fault) {
  World& world = fleet_.world;
  const Cluster truth = store.cluster();
  if (truth.id == ClusterId::none && &store != fleet_.home) return;
  const bool careless = world.sabotage == Sabotage::forget_move;
  const HostState host_state = careless ? HostState{} : fleet_.any_host().disk();
  MemoryStore restored(records);
  StoreEditor editor = direct_editor(restored);
  try {
    recover(editor, {host_state, store.choice(truth.id), world.true_time()});
  } catch (const Error&) {
    return;
  }
  const Cluster found = editor.read({}).cluster();
  const bool knows_move =
      (truth.successor == ClusterId::none || found.successor == truth.successor) &&
      (truth.arriving == ClusterId::none || found.arriving == truth.arriving ||
       found.arriving == Cluster::awaited);
  // A backup from before an earlier move away and back would hand the store over again.
  if (!careless && (!knows_move || found.successor != truth.successor)) return;
  store.replace_records(restored.records());
  world.highest_position = 2 * world.highest_position + 1;
  fleet_.restored_at = world.now();
  world.count(fault);
  for (Host& host : fleet_.hosts) {
    if (careless) restart(host, *host.file.store, host.file.pinned);
  }
}

void StoreOperator::meddle() {
  World& world = fleet_.world;
  if (world.random.one_in(2) && world.tempts(Fault::stranger)) misdirect(fleet_.any_host());
  if (world.random.one_in(2) && world.tempts(Fault::new_directory))
    replace_directory(fleet_.any_host());
  if (target_ == nullptr && world.tempts(Fault::move)) choose_target();
  if (target_ != nullptr && world.random.one_in(6)) move(fleet_.any_host());
  if (target_ != nullptr && world.random.one_in(6)) finish_move();
  Host& host = fleet_.any_host();
  if (host.file.store != target_ && host.file.store != &fleet_.store_of(host) &&
      world.random.one_in(4))
    restart(host, fleet_.store_of(host),
            host.disk().has_served() ? ClusterId::none : fleet_.store_of(host).cluster().id);
}

void StoreOperator::restart(Host& host, SimulatedStore& store, ClusterId pinned) {
  fleet_.stop(host);
  fleet_.edit(host, store, pinned);
  host.resume();
}

// On a host that has served. None if it fails.
ClusterId StoreOperator::init(SimulatedStore& store) {
  World& world = fleet_.world;
  const HostState& host_state = fleet_.any_host().disk();
  if (!host_state.has_served()) return {};
  const CommandContext context{world.sabotage == Sabotage::skip_awaiting ? HostState{} : host_state,
                               store.choice(), world.true_time()};
  StoreEditor editor = fleet_.editor_of(store);
  ClusterId id{};
  fleet_.attempt("store init",
                 [&] { id = init_store(editor, context, random_cluster_id(world.random)).id; });
  return id;
}

// A misspelt namespace, a lost `etcd` line, a store of the past, or another cluster's. From the
// last two, only a pin can save a new host.
void StoreOperator::misdirect(Host& host) {
  World& world = fleet_.world;
  fleet_.stop(host);
  SimulatedStore& own = fleet_.store_of(host);
  const ClusterId pinned = world.random.one_in(2) ? ClusterId::none : own.cluster().id;
  const bool can_tell = pinned != ClusterId::none || host.disk().has_served();
  SimulatedStore& wrong = can_tell && world.random.one_in(3) ? fleet_.file_store_of(host)
                          : can_tell && former_ != nullptr && world.random.one_in(2)
                              ? *former_
                              : fleet_.add_store(world.random.one_in(2) ? "etcd:ids" : "etcd:idz");
  if (can_tell && wrong.choice().name == "etcd:idz" && world.random.one_in(2)) wrong.make();
  fleet_.edit(host, wrong, pinned);
  world.count(Fault::stranger);
  // While the fleet is handing over to another store, this must be refused.
  if (own.cluster().successor != ClusterId::none && !own.is_local() && host.disk().has_served() &&
      world.random.one_in(2))
    adopt(host, own, false, false);
  host.resume();
}

// A new machine takes the host's place, in the old store or, too soon perhaps, in the new.
void StoreOperator::replace_directory(Host& host) {
  if (fleet_.store_of(host).is_local() || (fleet_.home == nullptr && target_ == nullptr)) return;
  SimulatedStore* store =
      target_ != nullptr && (fleet_.home == nullptr || fleet_.world.random.one_in(2)) ? target_
                                                                                      : fleet_.home;
  if (store->is_local()) return;
  const ClusterId pinned = init(*store);
  if (pinned == ClusterId::none) return;
  fleet_.stop(host);
  host.replace_disk({});
  fleet_.world.count(Fault::new_directory);
  fleet_.edit(host, *store, pinned);
  if (fleet_.world.random.one_in(4)) return misdirect(host);
  host.resume();
}

void StoreOperator::choose_target() {
  Random& random = fleet_.world.random;
  if (!std::ranges::all_of(fleet_.hosts, [](const Host& each) { return each.disk().has_served(); }))
    return;
  has_had_target_ = true;
  if (fleet_.home != nullptr && fleet_.hosts.size() == 1 && random.one_in(3)) {
    target_ = &fleet_.file_store_of(fleet_.hosts.front());
  } else {
    target_ = former_ != nullptr && random.one_in(2)
                  ? former_
                  : &fleet_.add_store(random.one_in(2) ? "etcd:ids" : "etcd:new");
  }
}

bool StoreOperator::is_last_file_host(const Host& host) {
  return std::ranges::none_of(fleet_.hosts, [&](const Host& each) {
    return &each != &host && each.disk().store == SimulatedStore::file;
  });
}

void StoreOperator::move(Host& host) {
  Random& random = fleet_.world.random;
  const ClusterId pinned =
      random.one_in(6) || target_->is_local() ? ClusterId::none : init(*target_);
  fleet_.stop(host);
  if (host.disk().has_served()) {
    SimulatedStore& own = fleet_.store_of(host);
    fleet_.edit(host, *target_, pinned);
    if (&own != target_ && !random.one_in(6))
      adopt(host, own, random.one_in(3) && (!own.is_local() || is_last_file_host(host)), false);
  }
  host.resume();
}

MoveRequest StoreOperator::request_for(Host& host, SimulatedStore& source, bool last, bool force) {
  const HostPlan& plan = host.plan();
  return {
      .host = {host.disk(), host.file.store->choice(host.file.pinned), fleet_.world.true_time()},
      .name = host.name(),
      .streams = host.file.streams,
      .cores = plan.cores,
      .lease = plan.lease,
      .max_offset = plan.clock.max_offset,
      .to_files = host.file.store->is_local(),
      .source = source.choice(),
      .from_files = source.is_local(),
      .seed = fleet_.world.random.next(),
      .last = last,
      .force = force,
      .pause = [this](Nanos span) { fleet_.pause(span); }};
}

bool StoreOperator::adopt(Host& host, SimulatedStore& source, bool last, bool force) {
  const Sabotage sabotage = fleet_.world.sabotage;
  StoreEditor from = fleet_.editor_of(source);
  if (sabotage == Sabotage::skip_handover) from = from.rehearsal();
  StoreEditor to =
      fleet_.editor_of(*host.file.store, sabotage == Sabotage::skip_confinement ? free_all_workers
                                         : sabotage == Sabotage::skip_copy      ? lose_counters
                                                                                : nullptr);
  return fleet_.attempt("store adopt", [&] {
    const MoveOutcome outcome = move_host(from, to, request_for(host, source, last, force));
    if (outcome.host_state) host.replace_disk(*outcome.host_state);
    fleet_.world.count(Fault::move);
  });
}

// True if no move is left.
bool StoreOperator::finish_move() {
  const auto has_come = [&](const Host& each) {
    Ledger ledger;
    ledger.load(target_->records());
    return each.file.store == target_ && (&fleet_.store_of(each) == target_ ||
                                          has_moved(ledger, {each.disk(), target_->choice()}));
  };
  if (!std::ranges::all_of(fleet_.hosts, has_come)) return false;
  Host& host = fleet_.any_host();
  SimulatedStore* source = fleet_.home;
  StoreEditor editor = fleet_.editor_of(*target_);
  if (source != nullptr && (!source->cluster().sealed || target_->cluster().is_moving())) {
    adopt(host, *source, false, fleet_.world.calm);
    return false;
  }
  if (source == nullptr && !fleet_.attempt("store adopt --last", [&] {
        review_move(editor, request_for(host, *target_, true, true));
      }))
    return false;
  former_ = source;
  fleet_.home = target_->is_local() ? nullptr : target_;
  target_ = nullptr;
  return true;
}

}  // namespace snowgun::simulation
