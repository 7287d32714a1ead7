#include "core/keeper/counter_holder.h"

#include <algorithm>
#include <utility>

#include "core/base/errors.h"
#include "core/base/text.h"

namespace snowgun {
namespace {

constexpr std::uint64_t least_block = 1000;
constexpr std::uint64_t least_tenant_block = 100;
constexpr double most_growth = 8;
constexpr double largest_block = 1e12;

}  // namespace

void CounterHolder::add_stream(const HostStream& stream) {
  streams_.emplace_back(Stream{stream}).report.permits.resize(links_.size());
}

void CounterHolder::review(const Ledger& ledger, HostHistory& history) {
  const HostMemory& memory = history.memory();
  for (Stream& stream : streams_) {
    const std::string& key = stream.entry.binding.key;
    const StreamRecord* record = ledger.stream(key);
    const Era era{key, !ledger.unreadable().contains(Ledger::stream_key(key)),
                  ledger.meta().generation, record == nullptr ? 0 : record->advances};
    if (std::exchange(stream.era, era).value_or(era) != era) {
      ++stream.resets;
      stream.known.clear();
      stream.damage.clear();
      stream.unreadable.clear();
      stream.report.tenant_trouble.clear();
      stream.report.counter_used = 0;
      stream.report.has_blocks = false;
    }
    stream.report.tenants = record == nullptr ? 0 : record->tenants;
    std::string& conflict = stream.report.conflict;
    conflict = stream.entry.binding.conflict;
    // The first release let a host change stores, and refused only its counters.
    std::string& served_from = history.counter_served_from(key);
    const std::string earlier_store = served_from.substr(0, served_from.find(' '));
    if (!served_from.empty() && earlier_store != memory.store &&
        (record == nullptr || !record->adopted.contains(served_from))) {
      conflict = fmt::format(
          "this host served it from the store {}, and here it could repeat those values; on this "
          "host, run `snowgun advance` with --from-state-dir, or with --to its highest value",
          quote(earlier_store));
    } else if (memory.has_served()) {
      served_from = memory.store + ' ' + memory.host;
    }
    if (conflict.empty()) conflict = stream.damage;
    publish(stream);
  }
  for (const Job& job : std::exchange(parked_, {})) queue_of(job).push_back(job);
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
  for (Stream& stream : streams_) publish(stream);
}

bool CounterHolder::can_reserve(const Stream& stream) noexcept {
  return stream.entry.binding.complete && stream.report.conflict.empty();
}

void CounterHolder::publish(Stream& stream) {
  const Permit permit{.status = reachable_ && can_reserve(stream) ? Status::ok : Status::no_lease,
                      .resets = stream.resets,
                      .identification = stream.entry.identification};
  for (std::size_t core = 0; core < links_.size(); ++core) {
    if (std::exchange(stream.report.permits[core], permit) != permit)
      links_[core]->publish(*stream.entry.lanes[core], permit);
  }
}

std::deque<CounterHolder::Job>& CounterHolder::queue_of(const Job& job) {
  return job.request.tenant != 0 && job.request.last_size == 0 ? first_uses_ : refills_;
}

void CounterHolder::collect() {
  for (Stream& stream : streams_) {
    for (std::size_t core = 0; core < links_.size(); ++core) {
      while (const auto request = stream.entry.lanes[core]->counter().requests.pop()) {
        const Job job{&stream, core, *request};
        queue_of(job).push_back(job);
      }
    }
  }
}

std::uint64_t CounterHolder::block_size(const RefillRequest& request, std::uint64_t remaining,
                                        BootTime now) const {
  const double growth = std::min(
      to_seconds(horizon_) / to_seconds(std::max(now - request.last_at, 1ns)), most_growth);
  const auto for_rate = static_cast<std::uint64_t>(
      std::min(static_cast<double>(request.last_size) * growth, largest_block));
  const std::uint64_t size =
      std::max({for_rate, request.tenant == 0 ? least_block : least_tenant_block,
                std::uint64_t{4} * request.wanted});
  // A crash wastes what is held, so no block takes much of a counter that is near its end.
  return std::min(remaining,
                  std::max<std::uint64_t>(std::min(size, remaining / 32), request.wanted));
}

bool CounterHolder::knows_every_tenant(const Stream& stream) {
  return stream.known.size() - stream.known.count(0) >= stream.report.tenants;
}

// Both are for a job whose counter this host has not read.
bool CounterHolder::has_no_room_for(const Job& job) {
  const Stream& stream = *job.stream;
  return job.request.tenant != 0 &&
         stream.report.tenants >= stream.entry.stored.counter().max_tenants &&
         knows_every_tenant(stream);
}

bool CounterHolder::may_be_stored(const Job& job) {
  return !job.seen_absent && (job.request.tenant == 0 || !knows_every_tenant(*job.stream));
}

Refill CounterHolder::reserve_block(const Job& job, const std::string& key, Reservations& batch,
                                    BootTime now) const {
  const Stream& stream = *job.stream;
  const auto known = stream.known.find(job.request.tenant);
  const StoredCounter stored = known != stream.known.end() ? known->second : StoredCounter{};
  const std::uint64_t total = stream.entry.stored.counter().positions();
  const std::uint64_t first =
      std::min(batch.next_position(stream.entry.stored.name, key, stored), total);
  const Block block{first, block_size(job.request, total - first, now)};
  batch.reserve(stream.entry.stored.name, key, stored, block.end());
  return {job.request.tenant, block.end() == total ? Status::exhausted : Status::ok, block, now,
          stream.resets};
}

// False if the job needs no part in the transaction.
bool CounterHolder::plan_job(Job& job, Reservations& batch, BootTime now) {
  const Stream& stream = *job.stream;
  const std::uint64_t tenant = job.request.tenant;
  const std::string key = Ledger::counter_key(stream.entry.stored.name, tenant);
  const bool known = stream.known.contains(tenant) || batch.reserves_from(key);
  job.refill.reset();

  if (!known && has_no_room_for(job)) {
    deliver(job, {tenant, Status::bad_request});
    return false;
  }
  // A wrong guess that a counter is new would fail the other reservations with it.
  if (known || (!may_be_stored(job) &&
                batch.add_counter(stream.entry.stored, stream.entry.identity, tenant))) {
    job.refill = reserve_block(job, key, batch, now);
  } else {
    batch.look_up(key);
  }
  return true;
}

Transaction CounterHolder::plan(const Ledger& ledger, BootTime now) {
  collect();
  Reservations batch(ledger);
  for (std::deque<Job>* queue : {&refills_, &first_uses_}) {
    for (; !queue->empty() && !batch.is_full(); queue->pop_front()) {
      Job& job = queue->front();
      if (!can_reserve(*job.stream) || job.stream->unreadable.contains(job.request.tenant)) {
        parked_.push_back(job);
      } else if (plan_job(job, batch, now)) {
        in_flight_.push_back(job);
      }
    }
  }
  return batch.transaction();
}

void CounterHolder::learn(Job& job, const Records& records) {
  Stream& stream = *job.stream;
  const auto found =
      records.find(Ledger::counter_key(stream.entry.stored.name, job.request.tenant));
  job.seen_absent = found == records.end();
  try {
    if (!job.seen_absent) {
      stream.known[job.request.tenant] = {
          found->second, decode<CounterRecord>(found->second, "the record " + found->first)};
    } else if (stream.known.contains(job.request.tenant)) {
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

void CounterHolder::settle(bool committed, const Records& records) {
  for (Job& job : in_flight_) learn(job, records);
  std::erase_if(in_flight_, [&](const Job& job) {
    const Stream& stream = *job.stream;
    if (job.refill) {
      if (committed) deliver(job, *job.refill);
      return committed;
    }
    const bool turned_away = job.seen_absent && job.request.tenant != 0 &&
                             stream.report.tenants >= stream.entry.stored.counter().max_tenants;
    if (turned_away) deliver(job, {job.request.tenant, Status::bad_request});
    return turned_away;
  });
  retry();
}

void CounterHolder::retry() {
  for (; !in_flight_.empty(); in_flight_.pop_back())
    queue_of(in_flight_.back()).push_front(in_flight_.back());
}

void CounterHolder::deliver(const Job& job, Refill refill) {
  Stream& stream = *job.stream;
  if (!job.refill) refill.resets = stream.resets;
  stream.entry.lanes[job.core]->counter().refills.push(refill);
  const double used = static_cast<double>(refill.block.end()) /
                      static_cast<double>(stream.entry.stored.counter().positions());
  stream.report.counter_used = std::max(stream.report.counter_used, used);
  stream.report.has_blocks = stream.report.has_blocks || refill.tenant == 0;
}

void CounterHolder::report(std::map<std::string, StreamReport>& reports) const {
  for (const Stream& stream : streams_) {
    for (const std::string& name : stream.entry.spec.names()) reports.emplace(name, stream.report);
  }
}

}  // namespace snowgun
