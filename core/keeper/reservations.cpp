#include "core/keeper/reservations.h"

#include <algorithm>
#include <utility>

namespace snowgun {

StreamRecord& Reservations::record_of(const std::string& stream, const StreamIdentity& identity) {
  const StreamRecord* stored = ledger_.stream(stream);
  return streams_
      .try_emplace(stream, stored != nullptr ? *stored : StreamRecord{.identity = identity})
      .first->second;
}

bool Reservations::add_counter(const StreamSpec& spec, const StreamIdentity& identity,
                               std::uint64_t tenant, const TenantRoom& room) {
  const StreamRecord* stored = ledger_.stream(spec.name);
  if (tenant == 0) {
    if (stored == nullptr) record_of(spec.name, identity);
    return true;
  }
  const auto changed = allowances_.find(room.key);
  StoredAllowance allowance = changed != allowances_.end() ? changed->second : room.own;
  const std::uint64_t counted = writes_record_of(spec.name) ? streams_.at(spec.name).tenants
                                : stored != nullptr         ? stored->tenants
                                                            : 0;
  const std::uint64_t most = spec.counter().max_tenants;
  if (allowance.record.tenants > 0 && counted <= most) {
    --allowance.record.tenants;
  } else if (counted < most) {
    // So little of what is left that other hosts seldom have to take it back.
    allowance.record.tenants = std::min(room.ahead, (most - counted) / 64);
    record_of(spec.name, identity).tenants += 1 + allowance.record.tenants;
  } else {
    return false;
  }
  if (allowance.text || allowance.record.tenants > 0 || changed != allowances_.end())
    allowances_[room.key] = allowance;
  return true;
}

void Reservations::end_allowance(const std::string& stream, const std::string& key,
                                 const StoredAllowance& allowance) {
  std::uint64_t& left = allowances_.try_emplace(key, allowance).first->second.record.tenants;
  std::uint64_t& counted = record_of(stream).tenants;
  counted -= std::min(counted, std::exchange(left, 0));
}

std::uint64_t Reservations::next_position(const std::string& stream, const std::string& key,
                                          const StoredCounter& stored) const {
  const auto changed = counters_.find(key);
  const CounterRecord& counter = (changed != counters_.end() ? changed->second : stored).record;
  const StreamRecord* record = ledger_.stream(stream);
  return record != nullptr ? record->next_of(counter, ledger_.meta())
                           : counter.next_in(ledger_.meta());
}

CounterRecord Reservations::reserve(const std::string& stream, const std::string& key,
                                    const StoredCounter& stored, std::uint64_t end) {
  CounterRecord record{std::max(end, next_position(stream, key, stored)), ledger_.meta().skipped,
                       stored.record.unknown};
  counters_[key] = {stored.text, record};
  return record;
}

// The stream's record is written too. So this fails after an advance, and an advance can tell that
// it has happened.
void Reservations::give_back(const std::string& stream, const std::string& key,
                             const StoredCounter& stored, std::uint64_t first) {
  counters_[key] = {stored.text, {first, ledger_.meta().skipped, stored.record.unknown}};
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
