// Reads, raises and deletes all of a stream's counters, however many tenants it has.
#pragma once

#include <map>

#include "core/admin/editor.h"

namespace snowgun {

// Each is the first position that is free.
struct CounterLevels {
  std::map<std::uint64_t, std::uint64_t> by_tenant;
  std::uint64_t least = 0;  // of every tenant that is not listed
};

// Tenant 0 is always listed. Throws Error if a counter's record cannot be read.
CounterLevels read_levels(const StoreEditor& store, const std::string& key,
                          const StreamRecord& record, const Meta& meta);

// The levels that put the counter `to` above every value below the next that `from` would give.
CounterLevels translate_levels(CounterLevels levels, const CounterSpec& from,
                               const CounterSpec& to);

// The stream must be stored. If any counter rises, hosts drop their blocks, and this returns true.
// Throws ConfigError rather than pass `max_tenants`.
bool raise_counters(StoreEditor& store, const std::string& key, CounterLevels levels,
                    std::uint64_t max_tenants = UINT64_MAX);

// The same, and then it makes hosts drop their blocks even if no counter rose, since a block may
// lie below a level that its counter is past. `edit` joins that last write.
void raise_past_blocks(StoreEditor& store, const std::string& key, const CounterLevels& levels,
                       std::uint64_t max_tenants,
                       const std::function<void(StreamRecord&, const Ledger&)>& edit = {});

// Only while the stream is closing or has become an alias, when no host can reserve. The first
// keeps the highest of them in the stream's record.
void delete_counters(StoreEditor& store, const std::string& key);

}  // namespace snowgun
