#include "core/store/reservations.h"

#include <algorithm>
#include <utility>

namespace snowgun {

StreamRecord& Reservations::record_of(const std::string& stream, const StreamIdentity& identity) {
  const StreamRecord* stored = ledger_.stream(stream);
  return streams_
      .try_emplace(stream, stored != nullptr ? *stored : StreamRecord{.identity = identity})
      .first->second;
}

std::uint64_t Reservations::tenants_counted(const std::string& stream) const {
  const StreamRecord* record =
      writes_record_of(stream) ? &streams_.at(stream) : ledger_.stream(stream);
  return record != nullptr ? record->tenants : 0;
}

const StoredAllowance& Reservations::allowance_in(const TenantRoom& room) const {
  const auto changed = allowances_.find(room.key);
  return changed != allowances_.end() ? changed->second : room.own;
}

bool Reservations::add_counter(const StreamSpec& spec, const StreamIdentity& identity,
                               std::uint64_t tenant, const TenantRoom& room) {
  const std::uint64_t counted = tenants_counted(spec.name);
  const std::uint64_t most = spec.counter().max_tenants;
  if (tenant == 0) {
    if (ledger_.stream(spec.name) == nullptr) record_of(spec.name, identity);
  } else if (allowance_in(room).record.tenants > 0 && counted <= most) {
    --allowances_.try_emplace(room.key, room.own).first->second.record.tenants;
  } else if (counted < most) {
    ++record_of(spec.name, identity).tenants;
  } else {
    return false;
  }
  return true;
}

// So little of what is left that other hosts seldom have to take it back.
std::uint64_t Reservations::allowance_size(const StreamSpec& spec) const {
  constexpr std::uint64_t largest = 4096;
  const std::uint64_t most = spec.counter().max_tenants;
  return std::min((most - std::min(tenants_counted(spec.name), most)) / 32, largest);
}

bool Reservations::wants_allowance(const StreamSpec& spec, const TenantRoom& room) const {
  return room.is_contested && allowance_in(room).record.tenants == 0 && allowance_size(spec) > 1 &&
         ledger_.stream(spec.name) != nullptr;
}

void Reservations::take_allowance(const StreamSpec& spec, const TenantRoom& room) {
  const std::uint64_t size = allowance_size(spec);
  allowances_.try_emplace(room.key, room.own).first->second.record.tenants += size;
  record_of(spec.name).tenants += size;
}

void Reservations::end_allowance(const std::string& stream, const std::string& key,
                                 const StoredAllowance& allowance) {
  std::uint64_t& left = allowances_.try_emplace(key, allowance).first->second.record.tenants;
  std::uint64_t& counted = record_of(stream).tenants;
  counted -= std::min(counted, std::exchange(left, 0));
}

const CounterRecord& Reservations::latest(const std::string& key,
                                          const StoredCounter& stored) const {
  const auto changed = counters_.find(key);
  return (changed != counters_.end() ? changed->second : stored).record;
}

std::uint64_t Reservations::next_position(const std::string& stream, const std::string& key,
                                          const StoredCounter& stored) const {
  const CounterRecord& counter = latest(key, stored);
  const StreamRecord* record = ledger_.stream(stream);
  return record != nullptr ? record->next_of(counter, ledger_.meta())
                           : counter.next_in(ledger_.meta());
}

CounterRecord Reservations::reserve(const std::string& stream, const std::string& key,
                                    const StoredCounter& stored, std::uint64_t end,
                                    UnixTime paced_until, std::uint64_t max) {
  CounterRecord record{std::max(end, next_position(stream, key, stored)), ledger_.meta().skipped,
                       stored.record.unknown, paced_until, max};
  counters_[key] = {stored.text, record};
  return record;
}

// The stream's record is written too. So this fails after an advance, and an advance can tell that
// it has happened.
void Reservations::give_back(const std::string& stream, const std::string& key,
                             const StoredCounter& stored, std::uint64_t first,
                             UnixTime paced_until) {
  counters_[key] = {
      stored.text,
      {first, ledger_.meta().skipped, stored.record.unknown, paced_until, stored.record.max}};
  ++record_of(stream).claims;
  look_up(key);
}

Transaction Reservations::transaction() const {
  Transaction transaction{.reads = {reads_.begin(), reads_.end()}};
  for (const auto& [key, counter] : counters_) {
    transaction.conditions.push_back({key, counter.text});
    transaction.writes.push_back({key, encode(counter.record)});
  }
  for (const auto& [key, allowance] : allowances_) {
    transaction.conditions.push_back({key, allowance.text});
    transaction.writes.push_back({key, allowance.record.tenants > 0
                                           ? std::optional(encode(allowance.record))
                                           : std::nullopt});
  }
  for (const std::string& stream : allowances_read_)
    transaction.pages.push_back({Ledger::allowances_prefix(stream), "", allowances_at_once});
  for (const auto& [name, record] : streams_) {
    transaction.conditions.push_back(ledger_.unchanged(Ledger::stream_key(name)));
    transaction.writes.push_back({Ledger::stream_key(name), encode(record)});
  }
  return transaction;
}

}  // namespace snowgun
