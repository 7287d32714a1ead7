// What the counter holder makes of the store's replies, and what it tells the cores.
#include "core/host/counter_holder.h"

#include <algorithm>
#include <new>
#include <utility>

#include "core/base/errors.h"
#include "core/base/text.h"

namespace snowgun {
namespace {

// One that cannot be read allows nothing, and is replaced.
StoredAllowance allowance_in(const std::string& text) {
  return {text, decode_if_readable<Allowance>(text).value_or(Allowance{})};
}

}  // namespace

void CounterHolder::add_stream(const HostStream& stream) {
  Stream& added = streams_.emplace_back(Stream{stream});
  added.report.permits.resize(links_.size());
  by_lane_.resize(stream.number + 1);
  by_lane_.back() = &added;
  for (std::size_t core = 0; core < links_.size(); ++core) refills_.push_back({&added, core});
}

void CounterHolder::review(const Ledger& ledger, StateTracker& state, bool rests) {
  const HostState& host_state = state.host_state();
  for (Stream& stream : streams_) {
    const std::string& key = stream.entry.binding.key;
    const StreamRecord* record = ledger.stream(key);
    const Revision revision{key, !ledger.unreadable().contains(Ledger::stream_key(key)),
                            ledger.meta().generation, record == nullptr ? 0 : record->advances};
    if (std::exchange(stream.revision, revision).value_or(revision) != revision) {
      ++stream.resets;
      stream.known.clear();
      stream.damage.clear();
      stream.unreadable.clear();
      stream.report.tenant_trouble.clear();
      stream.highest_reserved = 0;
      stream.fullest.reset();
      stream.report.has_blocks = false;
      stream.room = {};
      const auto is_its = [&](const Unused& each) { return each.stream == &stream; };
      std::erase_if(unused_, is_its);
      std::erase_if(returning_, is_its);
    }
    stream.room.key = Ledger::allowances_prefix(key) + host_state.host;
    stream.report.tenants = record == nullptr ? 0 : record->tenants;
    stream.report.rests = rests;
    std::string& conflict = stream.report.conflict;
    conflict = stream.entry.binding.conflict;
    if (stream.entry.may_be_renamed) {
      publish(stream);
      continue;
    }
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
    publish(stream);
  }
  for (const Job& job : std::exchange(parked_, {})) queue_of(job).push_back(job);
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

void CounterHolder::set_store_reachable(bool reachable) {
  if (std::exchange(reachable_, reachable) == reachable) return;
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
  for (Unused& each : std::exchange(returning_, {})) {
    // A request can reach the store twice, so a refusal alone does not show that it was not
    // applied.
    const StreamRecord* record = ledger.stream(each.stream->entry.stored.name);
    const bool has_not_landed = !committed && record != nullptr && record->claims == each.returns;
    try {
      if (learn_counter(*each.stream, each.tenant, records) && has_not_landed)
        unused_.push_front(std::move(each));
    } catch (const Error&) {
      // Its values stay a gap.
    }
  }
  for (Job& job : in_flight_) learn(job, committed, records);
  std::erase_if(in_flight_, [&](const Job& job) {
    if (job.refill) {
      if (committed) deliver(job, *job.refill);
      return committed;
    }
    const bool has_no_room = job.seen_absent && job.request.tenant != 0 && is_full(*job.stream);
    if (has_no_room) turn_away(job);
    return has_no_room;
  });
  requeue_jobs();
}

void CounterHolder::requeue_jobs() {
  for (; !in_flight_.empty(); in_flight_.pop_back())
    queue_of(in_flight_.back()).push_front(in_flight_.back());
}

void CounterHolder::turn_away(const Job& job) {
  job.stream->entry.lanes[job.core]->counter().tenants().refills.push(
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
  CounterLane& lane = stream.entry.lanes[job.core]->counter();
  note_reserved(stream, refill);
  if (refill.tenant == 0) {
    stream.report.has_blocks = true;
    return lane.refills.push(refill);
  }
  TenantTable& tenants = lane.tenants();
  if (tenants.find(refill.tenant) == nullptr) {
    if (tenants.size() >= stream.entry.spec.counter().max_tenants) return turn_away(job);
    try {
      tenants.enter(refill.tenant);
    } catch (const std::bad_alloc&) {
      stream.report.tenant_trouble = "there is no memory for another tenant";
      return turn_away(job);
    }
  }
  tenants.refills.push(refill);
}

void CounterHolder::report(std::map<std::string, StreamReport>& reports) const {
  for (const Stream& stream : streams_) {
    const std::uint64_t positions = stream.entry.stored.counter().positions();
    const std::uint64_t reserved = std::min(stream.highest_reserved, positions);
    for (const std::string& name : stream.entry.spec.names()) {
      StreamReport& report = reports.emplace(name, stream.report).first->second;
      report.counter_used = static_cast<double>(reserved) / static_cast<double>(positions);
      report.counter_left = positions - reserved;
    }
  }
}

}  // namespace snowgun
