// Reads, raises and deletes all of a stream's counters, however many tenants it has.
#pragma once

#include <map>
#include <set>

#include "core/admin/editor.h"

namespace snowgun {

// Each is the first position that is free.
struct CounterLevels {
  std::map<std::uint64_t, std::uint64_t> by_tenant;
  std::uint64_t least = 0;  // of every tenant that is not listed
};

struct StreamLevels {
  std::string key;
  CounterLevels levels;
};

// Tenant 0 is always listed. Throws Error if a counter's record cannot be read.
CounterLevels read_levels(const StoreEditor& store, const std::string& key,
                          const StreamRecord& record, const Meta& meta);
// The same from records that have been read, which may include other streams' counters.
CounterLevels levels_among(const Records& counters, const std::string& key,
                           const StreamRecord& record, const Meta& meta);

// The levels that put the counter `to` above every value below the next that `from` would give.
CounterLevels translate_levels(CounterLevels levels, const CounterSpec& from,
                               const CounterSpec& to);

// The streams must be stored. Returns the keys of those in which a counter rose, and whose blocks
// hosts will drop. Throws ConfigError rather than pass `max_tenants`.
std::set<std::string> raise_counters(StoreEditor& store, const std::vector<StreamLevels>& streams,
                                     std::uint64_t max_tenants = UINT64_MAX);

// The same for one stream, and then it makes hosts drop their blocks even if no counter rose, since
// a block may lie below a level that its counter is past. `edit` joins that last write.
void raise_past_blocks(StoreEditor& store, const std::string& key, const CounterLevels& levels,
                       std::uint64_t max_tenants, const StoreEditor::StreamEdit& edit = {});

// Only while the stream is closing or has become an alias, when no host can reserve. The first
// keeps the highest of them in the stream's record.
void delete_counters(StoreEditor& store, const std::string& key);

}  // namespace snowgun
