#include "core/keeper/reservations.h"

#include <algorithm>

namespace snowgun {

bool Reservations::add_counter(const StreamSpec& spec, const StreamIdentity& identity,
                               std::uint64_t tenant) {
  const StreamRecord* stored = ledger_.stream(spec.name);
  if (tenant == 0 && stored != nullptr) return true;
  const auto changed = streams_.find(spec.name);
  StreamRecord record = changed != streams_.end() ? changed->second
                        : stored != nullptr       ? *stored
                                                  : StreamRecord{.identity = identity};
  if (tenant != 0 && ++record.tenants > spec.counter().max_tenants) return false;
  streams_[spec.name] = std::move(record);
  return true;
}

std::uint64_t Reservations::next_position(const std::string& stream, const std::string& key,
                                          const StoredCounter& stored) const {
  const auto changed = counters_.find(key);
  const CounterRecord& counter = (changed != counters_.end() ? changed->second : stored).record;
  const StreamRecord* record = ledger_.stream(stream);
  return record != nullptr ? record->next_of(counter, ledger_.meta())
                           : counter.next_in(ledger_.meta());
}

void Reservations::reserve(const std::string& stream, const std::string& key,
                           const StoredCounter& stored, std::uint64_t end) {
  const CounterRecord record{std::max(end, next_position(stream, key, stored)),
                             ledger_.meta().skipped, stored.record.unknown};
  counters_[key] = {stored.text, record};
  look_up(key);
}

Transaction Reservations::transaction() const {
  Transaction transaction{.reads = {reads_.begin(), reads_.end()}};
  for (const auto& [key, counter] : counters_) {
    transaction.conditions.push_back({key, counter.text});
    transaction.writes.push_back({key, encode(counter.record)});
  }
  for (const auto& [name, record] : streams_) {
    transaction.conditions.push_back(ledger_.unchanged(Ledger::stream_key(name)));
    transaction.writes.push_back({Ledger::stream_key(name), encode(record)});
  }
  return transaction;
}

}  // namespace snowgun
