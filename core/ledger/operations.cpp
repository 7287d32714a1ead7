#include "core/ledger/operations.h"

#include <algorithm>
#include <set>

#include "core/base/errors.h"

namespace snowgun {

Transaction plan_advance(const Ledger& ledger, const StreamSpec& spec, UnixTime time) {
  const StreamRecord* stored = ledger.stream(spec.name);
  StreamRecord record = stored != nullptr ? *stored : StreamRecord{.identity = spec.identity()};
  record.floor = std::max(record.floor, time);
  const std::string key = Ledger::stream_key(spec.name);
  return {.conditions = {ledger.unchanged(key), ledger.unchanged(Ledger::meta_key)},
          .writes = {{key, encode(record)}}};
}

Transaction plan_counter_advance(const Ledger& ledger, const StreamSpec& spec,
                                 const Records& stored,
                                 const std::map<std::uint64_t, std::uint64_t>& positions,
                                 const std::string& adopted) {
  Transaction advance = plan_advance(ledger, spec, {});
  auto record = decode<StreamRecord>(*advance.writes[0].value, spec.name);
  ++record.advances;
  if (!adopted.empty()) record.adopted.insert(adopted);
  for (const auto& [tenant, position] : positions) {
    const std::string key = Ledger::counter_key(spec.name, tenant);
    const auto found = stored.find(key);
    const bool exists = found != stored.end();
    const CounterRecord old =
        exists ? decode<CounterRecord>(found->second, "the record " + key) : CounterRecord{};
    if (!exists && tenant != 0 && ++record.tenants > spec.counter().max_tenants) {
      throw ConfigError("tenant {} would be one more than the stream's max_tenants, {}", tenant,
                        spec.counter().max_tenants);
    }
    advance.conditions.push_back({key, exists ? std::optional(found->second) : std::nullopt});
    advance.writes.push_back(
        {key, encode(CounterRecord{std::max(old.next_in(ledger.meta()), position),
                                   ledger.meta().skipped})});
  }
  advance.writes[0].value = encode(record);
  return advance;
}

Transaction plan_recovery(const Ledger& ledger, UnixTime floor, std::uint64_t margin) {
  Meta meta = ledger.meta();
  meta.skipped += std::min(margin, UINT64_MAX - meta.skipped);
  // Hosts may remember generations that the rollback has erased, so counting on is not enough.
  meta.generation = std::max<std::uint64_t>(meta.generation + 1, unix_ms(floor));
  meta.rolled_back = false;
  meta.floor = std::max(meta.floor, floor);
  Transaction recovery{.conditions = {ledger.unchanged(Ledger::meta_key)},
                       .writes = {{Ledger::meta_key, encode(meta)}}};

  // Workers whose owner's record has gone would stay held for ever. The new floor covers them.
  std::set<std::string> missing;
  for (const auto& [name, record] : ledger.streams()) {
    for (const Holding& holding : record.holdings) {
      if (holding.owner.empty() || ledger.tenure(holding.owner) != nullptr) continue;
      if (missing.size() + 2 < max_transaction_size) missing.insert(holding.owner);
    }
  }
  for (const std::string& token : missing) {
    const std::string key = Ledger::tenure_key(token);
    recovery.conditions.push_back(ledger.unchanged(key));
    recovery.writes.push_back({key, encode(Tenure{.ceiling = floor, .open = false})});
  }
  return recovery;
}

}  // namespace snowgun
