// What the counter holder asks of the store next.
#include <algorithm>
#include <utility>

#include "core/host/counter_holder.h"

namespace snowgun {
namespace {

// After this long without a new tenant, a host leaves the stream's count exact.
constexpr Nanos allowance_life = 1s;

// The start of the unbroken stretch of these blocks that ends at `end`.
std::uint64_t start_of_stretch(std::vector<Block>& blocks, std::uint64_t end) {
  std::ranges::sort(blocks, std::greater(), &Block::first);
  for (const Block& block : blocks) {
    if (block.end() == end) end = block.first;
  }
  return end;
}

}  // namespace

void CounterHolder::forget_unsettled() {
  // Values may have been given back, and be another host's by now. A second try could free those.
  returning_.clear();
  visits_.clear();
  requeue_jobs();
}

bool CounterHolder::knows_every_tenant(const Stream& stream) {
  return stream.known.size() - stream.known.count(0) + stream.room.own.record.tenants >=
         stream.report.tenants;
}

bool CounterHolder::is_full(const Stream& stream) {
  return stream.report.tenants >= stream.entry.stored.counter().max_tenants &&
         stream.room.exact_count == stream.report.tenants;
}

// For a job whose counter this host has not read.
bool CounterHolder::may_be_stored(const Job& job) {
  return !job.seen_absent && (job.request.tenant == 0 || !knows_every_tenant(*job.stream));
}

CounterHolder::Visit& CounterHolder::visit(Stream& stream, Reservations& batch) {
  const auto [entry, is_first] = visits_.try_emplace(stream.entry.number);
  if (is_first) {
    batch.look_up(Ledger::stream_key(stream.entry.stored.name));
    if (stream.entry.stored.counter().max_tenants > 0 || stream.room.own.text)
      batch.look_up(stream.room.key);
  }
  return entry->second;
}

// The stream's count has reached its limit, but some of that may be hosts' allowances.
void CounterHolder::plan_room(Stream& stream, Reservations& batch) {
  const std::string& name = stream.entry.stored.name;
  visit(stream, batch).reads_allowances = true;
  batch.look_up_allowances(name);
  if (stream.room.own.text && stream.report.tenants > stream.entry.stored.counter().max_tenants)
    batch.end_allowance(name, stream.room.key, stream.room.own);
  for (const auto& [key, allowance] : stream.room.others) {
    if (!batch.is_full()) batch.end_allowance(name, key, allowance);
  }
}

// An allowance is taken in a transaction of its own, which is quick to try again.
bool CounterHolder::waits_for_allowance(const Job& job, Reservations& batch, BootTime now) {
  Stream& stream = *job.stream;
  const StreamSpec& spec = stream.entry.stored;
  const std::uint64_t tenant = job.request.tenant;
  if (tenant == 0 || stream.known.contains(tenant) || may_be_stored(job) ||
      !batch.wants_allowance(spec, stream.room))
    return false;
  if (batch.empty()) {
    visit(stream, batch);
    batch.take_allowance(spec, stream.room);
    stream.tenant_made_at = now;
  }
  return true;
}

// False if the job needs no part in the transaction.
bool CounterHolder::plan_job(Job& job, Reservations& batch, const Moment& moment, Nanos call_time) {
  const BootTime now = moment.boot;
  Stream& stream = *job.stream;
  const StreamSpec& spec = stream.entry.stored;
  const std::uint64_t tenant = job.request.tenant;
  const std::string key = Ledger::counter_key(spec.name, tenant);
  const auto known = stream.known.find(tenant);
  const bool is_new = known == stream.known.end() && !batch.reserves_from(key);
  job.refill.reset();
  job.made.reset();
  if (is_new && tenant != 0 && is_full(stream) && knows_every_tenant(stream)) {
    if (job.core) turn_away(job);
    return false;
  }

  // The change log tells of all that a stream's own counter depends on, once it is stored.
  if (tenant != 0 || is_new) visit(stream, batch);
  // A wrong guess that a counter is new would fail the other reservations with it.
  if (is_new && (may_be_stored(job) ||
                 !batch.add_counter(spec, stream.entry.identity, tenant, stream.room))) {
    batch.look_up(key);
    if (tenant != 0 && stream.report.tenants >= spec.counter().max_tenants && !is_full(stream))
      plan_room(stream, batch);
    return true;
  }
  if (is_new && tenant != 0) {
    stream.tenant_made_at = now;
    visit(stream, batch).counts_tenants = batch.writes_record_of(spec.name);
  }
  const StoredCounter stored = known != stream.known.end() ? known->second : StoredCounter{};
  const Block wanted = block_for(job, batch.next_position(spec.name, key, stored), now, call_time);
  const Pace pace(spec.counter(), batch.latest(key, stored).paced_until, moment.now);
  const Block block{wanted.first, pace.allow(wanted.count)};
  if (block.count == 0 && !job.core) return false;
  if (block.count == 0 && wanted.count > 0) {
    stream.report.paced_at = now;
    parked_.push_back(job);  // until the next renewal
    return false;
  }
  const std::uint64_t max = tenant == 0 && spec.counter().is_bounded() ? spec.counter().max : 0;
  const CounterRecord written =
      batch.reserve(spec.name, key, stored, block.end(), pace.after(block.count), max);
  // One that has just been seen absent will seldom turn out otherwise.
  if (is_new && job.seen_absent) {
    job.made = {encode(written), written};
  } else {
    batch.look_up(key);
  }
  job.refill = Refill{tenant, Status::ok, block, now, stream.resets};
  return true;
}

Block CounterHolder::block_for(const Job& job, std::uint64_t next, BootTime now,
                               Nanos call_time) const {
  const std::uint64_t total = job.stream->entry.stored.counter().positions();
  const std::uint64_t first = std::min(next, total);
  return {first, job.core ? block_size(job.request, total - first, times_for(job, now, call_time))
                          : shortfall(*job.stream, job.request.tenant, first, now)};
}

// Nothing while it is small, so that a reserve is in few blocks and costs the store few writes.
std::uint64_t CounterHolder::shortfall(const Stream& stream, std::uint64_t tenant,
                                       std::uint64_t next, BootTime now) const {
  const Reserve* reserve = stream.reserves.find(tenant);
  if (reserve == nullptr || cover_ == 0ns) return 0;
  const StreamSpec& spec = stream.entry.stored;
  const std::uint64_t total = spec.counter().positions();
  const std::uint64_t wanted = reserve_size(
      spec, tenant,
      {reserve->use_in(cover_, now), total - std::min(next, total), links_.size(), hosts_});
  // One that could not fill a block would leave the cores with less than the store gives them.
  if (wanted < reserve->block_wanted && now < reserve->wanted_at + 4 * horizon_) return 0;
  return reserve->held() < wanted - wanted / 16 ? wanted - reserve->held() : 0;
}

// They have a transaction to themselves, so that they never make a core's reservation fail.
void CounterHolder::plan_top_ups(Reservations& batch, const Moment& moment) {
  while (!to_top_up_.empty() && !batch.is_full()) {
    const auto [lane, tenant] = to_top_up_.extract(to_top_up_.begin()).value();
    Stream& stream = *by_lane_[lane];
    const auto known = stream.known.find(tenant);
    const std::uint64_t next = known != stream.known.end() ? known->second.record.next : 0;
    if (!can_reserve(stream) || stream.unreadable.contains(tenant) ||
        shortfall(stream, tenant, next, moment.boot) == 0)
      continue;
    Job job{.stream = &stream, .request = {.tenant = tenant}};
    if (plan_job(job, batch, moment, {})) in_flight_.push_back(job);
  }
}

void CounterHolder::plan_idle_allowances(Reservations& batch, BootTime idle_since) {
  for (const std::size_t lane : with_allowance_) {
    Stream& stream = *by_lane_[lane];
    if (batch.is_full() || stream.tenant_made_at > idle_since || !can_reserve(stream) ||
        !stream.room.own.text)
      continue;
    visit(stream, batch);
    batch.end_allowance(stream.entry.stored.name, stream.room.key, stream.room.own);
    stream.room.is_contested = false;
  }
}

Transaction CounterHolder::plan(const Ledger& ledger, const Moment& moment, Nanos call_time) {
  const BootTime now = moment.boot;
  forget_unsettled();
  Reservations batch(ledger);
  if (refills_.empty() && (first_uses_.empty() || !has_topped_up_)) plan_top_ups(batch, moment);
  has_topped_up_ = !batch.empty();
  if (has_topped_up_) return batch.transaction();
  for (std::deque<Job>* queue : {&refills_, &first_uses_}) {
    for (; !queue->empty() && !batch.is_full(); queue->pop_front()) {
      Job& job = queue->front();
      if (!can_reserve(*job.stream) || job.stream->unreadable.contains(job.request.tenant)) {
        parked_.push_back(job);
      } else if (waits_for_allowance(job, batch, now)) {
        return batch.transaction();
      } else if (plan_job(job, batch, moment, call_time)) {
        in_flight_.push_back(job);
      }
    }
  }
  plan_idle_allowances(batch, now - allowance_life);
  return batch.transaction();
}

void CounterHolder::collect_unused() {
  // A stop is short, so of very many tenants only some can be given back.
  constexpr std::size_t most_tenants = 10'000;
  std::size_t tenants = 0;
  for (Stream& stream : streams_) {
    std::map<std::uint64_t, std::vector<Block>> blocks;
    for (std::size_t core = 0; core < links_.size(); ++core) {
      stream.entry.lanes[core]->counter().surrender(
          stream.report.permits[core], [&](std::uint64_t tenant, Block block) {
            if (block.count > 0 &&
                (tenant == 0 || blocks.contains(tenant) || tenants++ < most_tenants))
              blocks[tenant].push_back(block);
          });
    }
    for (auto& [tenant, its_blocks] : blocks) {
      const auto known = stream.known.find(tenant);
      const Reserve* had = stream.reserves.find(tenant);
      const std::uint64_t end = had != nullptr                ? had->handed_end
                                : known != stream.known.end() ? known->second.record.next
                                                              : 0;
      const std::uint64_t first = start_of_stretch(its_blocks, end);
      Reserve* reserve = first < end ? stream.reserves.edit(tenant) : nullptr;
      if (reserve != nullptr) reserve->take_back({first, end - first});
    }
    for (const auto& [tenant, reserve] : stream.reserves.all()) {
      // One that has only what the cores left is too small to be worth a reading first.
      const bool is_read = reserve.handed_end == 0 && blocks.contains(tenant);
      if (!reserve.empty())
        unused_.insert(tenant == 0 ? unused_.begin() : unused_.end(), {&stream, tenant, is_read});
    }
  }
}

Transaction CounterHolder::plan_returns(const Ledger& ledger) {
  forget_unsettled();
  Reservations batch(ledger);
  plan_idle_allowances(batch, BootTime::max());
  for (; !unused_.empty() && !batch.is_full(); unused_.pop_front()) {
    auto& [stream, tenant, is_read, sent, returns] = unused_.front();
    const std::string& name = stream->entry.stored.name;
    if (!can_reserve(*stream) || ledger.stream(name) == nullptr) continue;
    const std::string key = Ledger::counter_key(name, tenant);
    const auto known = stream->known.find(tenant);
    if (is_read && known != stream->known.end()) {
      Reserve& reserve = *stream->reserves.edit(tenant);
      if (reserve.record().blocks.back().end() != batch.next_position(name, key, known->second))
        continue;
      visit(*stream, batch);
      sent = reserve.take_top();
      returns = ledger.stream(name)->claims;
      batch.give_back(name, key, known->second, sent.first,
                      Pace::refund(stream->entry.stored.counter(), known->second.record.paced_until,
                                   sent.count));
    } else {
      batch.look_up(key);
    }
    returning_.push_back(unused_.front());
  }
  return batch.transaction();
}

}  // namespace snowgun
