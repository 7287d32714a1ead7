#include "core/admin/advance.h"

#include <algorithm>

#include "core/base/errors.h"
#include "core/base/text.h"
#include "core/store/stream_names.h"

namespace snowgun {
namespace {

enum class Intent : std::uint8_t { create, advance, reclaim };

// Makes its record if need be, and returns its key.
std::string store_stream(StoreEditor& store, const StreamSpec& spec, Intent intent) {
  std::string key;
  store.change({Ledger::prefix}, [&](const Ledger& ledger) -> Transaction {
    check_servable(ledger, spec);
    const Binding binding = bind_stream(ledger, spec.names(), spec.identity());
    key = binding.key;
    const StreamRecord* record = ledger.stream(key);
    const bool is_stranded = record != nullptr && record->state == StreamState::elsewhere &&
                             !ledger.cluster().is_moving();
    if (!binding.conflict.empty() && !binding.is_awaited &&
        !(is_stranded && intent == Intent::reclaim))
      throw Error("stream {} cannot be changed here: {}", quote(spec.name), binding.conflict);
    const bool creates = intent == Intent::create;
    if (creates ? is_vouched_for(ledger, key) : record != nullptr) return {};
    return plan_binding(ledger, key, spec.names(), spec.identity(), creates);
  });
  return key;
}

}  // namespace

std::string create_stream(StoreEditor& store, const StreamSpec& spec) {
  return store_stream(store, spec, Intent::create);
}

std::string advance_ceilings(StoreEditor& store, const StreamSpec& spec, UnixTime time) {
  std::string key = store_stream(store, spec, Intent::advance);
  store.change_stream(key, [&](StreamRecord& record, const Ledger& ledger) {
    if (record.state == StreamState::alias)
      throw Error("stream {} has just been merged", quote(key));
    record.floor = std::max(record.floor, time);
    // So that hosts report back at once, even if the floor has not moved.
    record.note_advance(ledger.meta());
  });
  return key;
}

std::string advance_counters(StoreEditor& store, const StreamSpec& spec,
                             const CounterAdvance& advance) {
  std::string key = store_stream(store, spec, advance.reclaims ? Intent::reclaim : Intent::advance);
  raise_past_blocks(store, key, advance.levels, spec.counter().max_tenants,
                    [&](StreamRecord& record, const Ledger& ledger) {
                      if (!advance.adopted.empty()) record.adopted.insert(advance.adopted);
                      if (advance.reclaims && record.state == StreamState::elsewhere &&
                          !ledger.cluster().is_moving())
                        record.state = StreamState::active;
                    });
  return key;
}

}  // namespace snowgun
