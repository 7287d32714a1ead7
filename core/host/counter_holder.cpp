// What the counter holder makes of the store's replies, and what it tells the cores.
#include "core/host/counter_holder.h"

#include <algorithm>
#include <new>
#include <utility>

#include "core/base/errors.h"
#include "core/base/text.h"
#include "core/store/lost_positions.h"

namespace snowgun {
namespace {

// One that cannot be read allows nothing, and is replaced.
StoredAllowance allowance_in(const std::string& text) {
  return {text, decode_if_readable<Allowance>(text).value_or(Allowance{})};
}

}  // namespace

void CounterHolder::add_stream(const HostStream& stream, const std::optional<StreamRight>& had,
                               const Records& right) {
  Stream& added = streams_.emplace_back(Stream{stream});
  added.report.permits.resize(links_.size());
  by_lane_.resize(stream.number + 1);
  by_lane_.back() = &added;
  for (std::size_t core = 0; core < links_.size(); ++core) refills_.push_back({&added, core});
  if (!had) return;
  added.revision = Revision{had->key, true, had->advances};
  added.reserves.restore(right, ReserveRecord::prefix_for(stream.spec.name));
  for (const auto& [tenant, reserve] : added.reserves.all()) {
    if (!reserve.empty()) introduce(added, tenant);
  }
  publish(added);
}

// False if the core has no room for it.
bool CounterHolder::admit(Stream& stream, TenantTable& tenants, std::uint64_t tenant,
                          const BlockCache& cache) {
  if (tenants.find(tenant) != nullptr) return true;
  if (tenants.size() >= stream.entry.spec.counter().max_tenants) return false;
  try {
    tenants.enter(tenant, cache);
  } catch (const std::bad_alloc&) {
    stream.report.tenant_trouble = "there is no memory for another tenant";
    return false;
  }
  return true;
}

// So that every core knows that the tenant's next block needs no store.
void CounterHolder::introduce(Stream& stream, std::uint64_t tenant) {
  if (tenant == 0) return;
  for (Lane* lane : stream.entry.lanes)
    admit(stream, lane->counter().tenants(), tenant,
          {.resets = stream.resets, .expects_more = true});
}

void CounterHolder::review(const Ledger& ledger, StateTracker& state, bool rests, Nanos cover) {
  if (std::exchange(cover_, cover) != cover) next_survey_ = {};
  hosts_ = state.host_state().peers.size() + 1;
  for (Stream& stream : streams_) {
    stream.report.rests = rests;
    review(stream, ledger, state);
    publish(stream);
  }
  for (const Job& job : std::exchange(parked_, {})) queue_of(job).push_back(job);
  may_supply_waiting_ = true;
}

void CounterHolder::review(Stream& stream, const Ledger& ledger, StateTracker& state) {
  const HostState& host_state = state.host_state();
  const std::string& key = stream.entry.binding.key;
  const StreamRecord* record = ledger.stream(key);
  const Revision revision{key, !ledger.unreadable().contains(Ledger::stream_key(key)),
                          record == nullptr ? 0 : record->advances};
  if (!std::exchange(stream.revision, revision).value_or(revision).holds_in(revision)) {
    forget_counters(stream);
    void_all(stream);
  }
  // Others may have reserved the same values since the recovery.
  if (!stream.report.rests && host_state.reserved.contains(key) &&
      positions_lost(ledger, host_state, key))
    void_all(stream);
  stream.room.key = Ledger::allowances_prefix(key) + host_state.host;
  stream.report.tenants = record == nullptr ? 0 : record->tenants;
  std::string& conflict = stream.report.conflict;
  conflict = stream.entry.binding.conflict;
  if (stream.entry.may_be_renamed) return;
  // A state with no cluster id may have changed stores with no move.
  std::string& served_from = state.counter_served_from(key);
  const std::string earlier_store = served_from.substr(0, served_from.find(' '));
  if (!served_from.empty() && earlier_store != host_state.store &&
      (record == nullptr || !record->adopted.contains(served_from))) {
    conflict = fmt::format(
        "this host served it from the store {}, and here it could repeat those values; on this "
        "host, run `snowgun advance` with --from-state-dir, or with --to its highest value",
        quote(earlier_store));
  } else if (host_state.has_served()) {
    served_from = host_state.store + ' ' + host_state.host;
  }
  if (conflict.empty()) conflict = stream.damage;
}

void CounterHolder::forget_counters(Stream& stream) {
  stream.known.clear();
  stream.damage.clear();
  stream.unreadable.clear();
  stream.report.tenant_trouble.clear();
  stream.highest_reserved = 0;
  stream.fullest.reset();
  stream.room = {};
}

void CounterHolder::note_recovery() {
  for (Stream& stream : streams_) {
    forget_counters(stream);
    if (stream.revision) stream.revision->may_have_fallen = true;
  }
}

void CounterHolder::note_limits(const std::string& name) {
  for (Stream& stream : streams_) {
    if (stream.entry.spec.name == name) publish(stream);
  }
}

void CounterHolder::void_blocks() {
  for (Stream& stream : streams_) {
    ++stream.resets;
    stream.report.has_blocks = false;
    publish(stream);
  }
}

void CounterHolder::void_all(Stream& stream) {
  ++stream.resets;
  stream.report.has_blocks = false;
  stream.reserves.clear();
  next_survey_ = {};
  const auto is_its = [&](const Unused& each) { return each.stream == &stream; };
  std::erase_if(unused_, is_its);
  std::erase_if(returning_, is_its);
}

void CounterHolder::void_all() {
  for (Stream& stream : streams_) {
    void_all(stream);
    stream.reserves.forget_use();
    publish(stream);
  }
}

void CounterHolder::set_store_reachable(bool reachable) {
  if (std::exchange(reachable_, reachable) == reachable) return;
  may_supply_waiting_ = true;
  // A call that has failed has left its jobs.
  if (!reachable) forget_unsettled();
  reachable_since_.reset();
  for (Stream& stream : streams_) publish(stream);
}

bool CounterHolder::can_reserve(const Stream& stream) noexcept {
  return stream.entry.binding.complete && stream.report.conflict.empty() && !stream.report.rests;
}

void CounterHolder::publish(Stream& stream) {
  const Permit permit{.status = reachable_ && can_reserve(stream) ? Status::ok : Status::no_lease,
                      .resets = stream.resets,
                      .identification = stream.entry.identification,
                      .limits = limits_of(stream.entry.spec)};
  for (std::size_t core = 0; core < links_.size(); ++core) {
    if (std::exchange(stream.report.permits[core], permit) != permit)
      links_[core]->publish(*stream.entry.lanes[core], permit);
  }
}

std::deque<CounterHolder::Job>& CounterHolder::queue_of(const Job& job) {
  return job.request.tenant != 0 && job.request.is_first ? first_uses_ : refills_;
}

void CounterHolder::count_use(Stream& stream, BootTime now) {
  std::uint64_t all = 0;
  std::uint64_t of_tenants = 0;
  // In this order, so that a grant in between counts late, and never twice.
  for (const Lane* lane : stream.entry.lanes) all += lane->ids.get();
  for (const Lane* lane : stream.entry.lanes) of_tenants += lane->counter().tenants_values.get();
  const BootTime since = std::exchange(stream.counted_at, now).value_or(now);
  if (all <= of_tenants + stream.own_use) return;
  const std::uint64_t before = std::exchange(stream.own_use, all - of_tenants);
  stream.reserves.edit(0)->note_use(stream.own_use - before, since, now);
}

// A tenant is in use once it has asked for a second block.
void CounterHolder::note_request(const Job& job, BootTime now) {
  const RefillRequest& request = job.request;
  if (request.tenant == 0) return count_use(*job.stream, now);
  if (request.lately == 0 ||
      (cover_ == 0ns && job.stream->reserves.find(request.tenant) == nullptr))
    return;
  if (Reserve* reserve = job.stream->reserves.edit(request.tenant))
    reserve->note_use(request.lately, request.last_at, now);
}

BlockTimes CounterHolder::times_for(const Job& job, BootTime now, Nanos call_time) const {
  const BootTime waited_from = std::max(job.asked_at, reachable_since_.value_or(now));
  return {now, job.asked_at, now - waited_from + call_time, horizon_};
}

// False if the job must wait for the store.
bool CounterHolder::cut_for(const Job& job, BootTime now, Nanos call_time) {
  Stream& stream = *job.stream;
  const RefillRequest& request = job.request;
  const Reserve* found = stream.reserves.find(request.tenant);
  const bool has_any = found != nullptr && !found->empty() && stream.report.conflict.empty();
  const bool can_refill = reachable_ && can_reserve(stream);
  Refill refill{.tenant = request.tenant, .at = now, .resets = stream.resets};
  if (has_any) {
    Reserve& reserve = *stream.reserves.edit(request.tenant);
    const std::uint64_t total = stream.entry.stored.counter().positions();
    const std::uint64_t left = total - std::min(reserve.record().blocks.front().first, total);
    std::uint64_t size = block_size(request, left, times_for(job, now, call_time));
    reserve.block_wanted = size;
    reserve.wanted_at = now;
    // A crash loses what the cores hold, and nothing would replace it.
    if (!can_refill) size = std::min(size, reserve.held() / (4 * links_.size()));
    refill.block = reserve.cut(size, request.refused ? request.count : 0, total);
    if (refill.block.count == 0 && !can_refill && request.held == 0)
      refill.block = reserve.cut(size, 0, total);
    refill.has_more = refill.block.count > 0 && !reserve.empty();
    to_top_up_.emplace(stream.entry.number, request.tenant);
  }
  // An empty answer lets the core ask again for a smaller request, and tells it why it must wait.
  if (refill.block.count == 0 && (can_refill || !(has_any || request.expects_more))) return false;
  handing_over_.emplace_back(job).refill = refill;
  return true;
}

void CounterHolder::supply(BootTime now, Nanos call_time, bool may_cut) {
  // An outage says nothing of how long the next refill will take.
  if (!reachable_since_) reachable_since_ = now;
  const auto is_supplied = [&](const Job& job) { return may_cut && cut_for(job, now, call_time); };
  if (std::exchange(may_supply_waiting_, !may_cut) && may_cut) {
    std::erase_if(refills_, is_supplied);
    std::erase_if(first_uses_, is_supplied);
    std::erase_if(parked_, is_supplied);
  }
  // A request may have lain on its ring since then.
  const BootTime since = std::exchange(collected_at_, now).value_or(now);
  for (std::size_t core = 0; core < links_.size(); ++core) {
    while (const auto request = links_[core]->refill_requests.pop()) {
      const Job job{by_lane_.at(request->lane), core, *request, since};
      note_request(job, now);
      if (!is_supplied(job)) queue_of(job).push_back(job);
    }
  }
  if (now < next_survey_) return;
  next_survey_ = now + std::min<Nanos>(horizon_ / 6, 1s);
  for (Stream& stream : streams_) {
    count_use(stream, now);
    const Reserves::Survey found = stream.reserves.survey(now);
    stream.report.reserves_last = found.shortest;
    if (cover_ == 0ns || !reachable_) continue;
    to_top_up_.emplace(stream.entry.number, 0);
    for (const std::uint64_t tenant : found.empty) to_top_up_.emplace(stream.entry.number, tenant);
  }
}

void CounterHolder::hand_over() {
  for (const Job& job : std::exchange(handing_over_, {})) deliver(job, *job.refill);
}

std::optional<std::uint64_t> CounterHolder::advances_of(const HostStream& stream) const {
  const std::optional<Revision>& revision = by_lane_.at(stream.number)->revision;
  return revision && revision->readable ? std::optional(revision->advances) : std::nullopt;
}

bool CounterHolder::has_anything_to_keep() const noexcept {
  return std::ranges::any_of(streams_, [&](const Stream& stream) {
    return std::ranges::any_of(stream.reserves.all(), [&](auto& each) {
      return cover_ > 0ns ? each.second.is_worth_keeping() : !each.second.empty();
    });
  });
}

void CounterHolder::save_reserves(std::vector<Write>& writes, bool whole) {
  for (Stream& stream : streams_) {
    if (whole || stream.reserves.has_changes())
      stream.reserves.save(writes, ReserveRecord::prefix_for(stream.entry.spec.name), whole);
  }
}

// False if it is absent. Throws Error if it cannot be read.
bool CounterHolder::learn_counter(Stream& stream, std::uint64_t tenant, const Records& records) {
  const auto found = records.find(Ledger::counter_key(stream.entry.stored.name, tenant));
  if (found == records.end()) return false;
  stream.known[tenant] = {found->second,
                          decode<CounterRecord>(found->second, "the record " + found->first)};
  return true;
}

void CounterHolder::learn(Job& job, bool committed, const Records& records) {
  Stream& stream = *job.stream;
  job.seen_absent = false;
  if (job.made) {
    // If another job reserves from it too, that one comes later and has read it back.
    if (committed) stream.known[job.request.tenant] = *job.made;
    return;
  }
  try {
    job.seen_absent = !learn_counter(stream, job.request.tenant, records);
    if (job.seen_absent && stream.known.contains(job.request.tenant)) {
      throw Error("the record of tenant {} has been deleted; run `snowgun store recover`",
                  job.request.tenant);
    }
  } catch (const Error& error) {
    if (job.request.tenant != 0 && !job.seen_absent) {
      stream.unreadable.insert(job.request.tenant);
      stream.report.tenant_trouble = error.what();
      return;
    }
    stream.report.conflict = stream.damage = error.what();
    publish(stream);
  }
}

void CounterHolder::learn_room(Stream& stream, const Visit& visit, const Ledger& ledger,
                               bool committed, const Records& records) {
  TenantRoom& room = stream.room;
  const auto own = records.find(room.key);
  room.own = own != records.end() ? allowance_in(own->second) : StoredAllowance{};
  if (room.own.text) {
    with_allowance_.insert(stream.entry.number);
  } else {
    with_allowance_.erase(stream.entry.number);
  }
  // A host that meets no other at the stream's record has no need to count ahead.
  if (visit.counts_tenants && !committed) room.is_contested = true;
  if (!visit.reads_allowances) return;
  room.others.clear();
  const std::string prefix = Ledger::allowances_prefix(stream.entry.stored.name);
  for (auto at = records.lower_bound(prefix); at != records.end() && at->first.starts_with(prefix);
       ++at) {
    if (at != own) room.others[at->first] = allowance_in(at->second);
  }
  const StreamRecord* record = ledger.stream(stream.entry.stored.name);
  room.exact_count.reset();
  if (room.others.empty() && !room.own.text)
    room.exact_count = record != nullptr ? record->tenants : 0;
}

void CounterHolder::remember(StateTracker& state, std::uint64_t commit) const {
  for (const Job& job : in_flight_) {
    if (job.refill) state.note_reserved(job.stream->entry, job.refill->block.end(), commit);
  }
}

void CounterHolder::settle(const Ledger& ledger, bool committed, const Records& records) {
  for (const auto& [lane, visit] : std::exchange(visits_, {}))
    learn_room(*by_lane_[lane], visit, ledger, committed, records);
  for (const Unused& each : std::exchange(returning_, {}))
    settle_return(each, ledger, committed, records);
  for (Job& job : in_flight_) learn(job, committed, records);
  std::erase_if(in_flight_, [&](const Job& job) {
    if (job.refill) {
      if (committed) on_reserved(job);
      return committed;
    }
    const bool has_no_room = job.seen_absent && job.request.tenant != 0 && is_full(*job.stream);
    if (has_no_room && job.core) turn_away(job);
    return has_no_room;
  });
  requeue_jobs();
}

void CounterHolder::settle_return(Unused each, const Ledger& ledger, bool committed,
                                  const Records& records) {
  // A request can reach the store twice, so a refusal alone does not show that it was not applied.
  const StreamRecord* record = ledger.stream(each.stream->entry.stored.name);
  if (each.sent.count > 0 && (committed || record == nullptr || record->claims != each.returns))
    return;
  each.stream->reserves.edit(each.tenant)->add(std::exchange(each.sent, {}));
  each.is_read = true;
  try {
    if (learn_counter(*each.stream, each.tenant, records)) unused_.push_front(each);
  } catch (const Error&) {
    // Nothing can be given back to it.
  }
}

void CounterHolder::on_reserved(const Job& job) {
  Stream& stream = *job.stream;
  Job done = job;
  Refill& refill = *done.refill;
  if (stream.reserves.find(refill.tenant) != nullptr && refill.resets == stream.resets) {
    Reserve& reserve = *stream.reserves.edit(refill.tenant);
    if (!job.core) {
      reserve.add(refill.block);
      introduce(stream, refill.tenant);
      may_supply_waiting_ = true;
    } else if (refill.block.count > 0) {
      reserve.block_wanted = refill.block.count;
      reserve.wanted_at = refill.at;
      refill.block = reserve.give_way_to(refill.block);
    } else if (const Block last = reserve.cut(UINT64_MAX, 0, refill.block.end()); last.count > 0) {
      refill.block = last;  // or the core would take the counter for used up
    }
    to_top_up_.emplace(stream.entry.number, refill.tenant);
  }
  if (job.core) handing_over_.push_back(std::move(done));
}

void CounterHolder::requeue_jobs() {
  for (; !in_flight_.empty(); in_flight_.pop_back()) {
    const Job& job = in_flight_.back();
    if (job.core) {
      queue_of(job).push_front(job);
    } else if (!job.seen_absent) {
      to_top_up_.emplace(job.stream->entry.number, job.request.tenant);
    }
  }
}

void CounterHolder::turn_away(const Job& job) {
  job.stream->entry.lanes[*job.core]->counter().tenants().refills.push(
      {.tenant = job.request.tenant,
       .status = Status::bad_request,
       .max_tenants = limits_of(job.stream->entry.spec).max_tenants});
}

void CounterHolder::note_reserved(Stream& stream, const Refill& refill) noexcept {
  if (refill.block.end() <= stream.highest_reserved) return;
  const std::uint64_t rise = refill.block.end() - stream.highest_reserved;
  // A counter that is new to this host may have been that far along for years.
  stream.report.counter_growth +=
      stream.fullest == refill.tenant ? rise : std::min(rise, refill.block.count);
  stream.highest_reserved = refill.block.end();
  stream.fullest = refill.tenant;
}

void CounterHolder::deliver(const Job& job, Refill refill) {
  Stream& stream = *job.stream;
  CounterLane& lane = stream.entry.lanes[*job.core]->counter();
  note_reserved(stream, refill);
  if (refill.tenant == 0) {
    stream.report.has_blocks |= refill.block.end() > 0;
    return lane.refills.push(refill);
  }
  if (!admit(stream, lane.tenants(), refill.tenant, {.asked = true})) return turn_away(job);
  lane.tenants().refills.push(refill);
}

void CounterHolder::report(std::map<std::string, StreamReport>& reports) const {
  for (const Stream& stream : streams_) {
    const std::uint64_t positions = stream.entry.stored.counter().positions();
    const std::uint64_t reserved = std::min(stream.highest_reserved, positions);
    for (const std::string& name : stream.entry.spec.names()) {
      StreamReport& report = reports.emplace(name, stream.report).first->second;
      report.counter_used = static_cast<double>(reserved) / static_cast<double>(positions);
      report.counter_left = positions - reserved;
      report.reserve = stream.reserves.find(0)->held();
    }
  }
}

}  // namespace snowgun
