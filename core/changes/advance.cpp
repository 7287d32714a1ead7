#include "core/changes/advance.h"

#include <algorithm>

#include "core/base/errors.h"
#include "core/base/text.h"
#include "core/ledger/stream_names.h"

namespace snowgun {
namespace {

// Makes its record if need be.
std::string key_to_advance(StoreEditor& store, const StreamSpec& spec, bool reclaims) {
  std::string key;
  store.change({Ledger::prefix}, [&](const Ledger& ledger) -> Transaction {
    check_servable(ledger, spec);
    const Binding binding = bind_stream(ledger, spec.names(), spec.identity());
    key = binding.key;
    const StreamRecord* record = ledger.stream(key);
    const bool is_stranded = record != nullptr && record->state == StreamState::elsewhere &&
                             !ledger.cluster().is_moving();
    if (!binding.conflict.empty() && !binding.is_awaited && !(is_stranded && reclaims))
      throw Error("stream {} cannot be changed here: {}", quote(spec.name), binding.conflict);
    if (record != nullptr) return {};
    return plan_binding(ledger, key, spec.names(), spec.identity());
  });
  return key;
}

}  // namespace

std::string create_stream(StoreEditor& store, const StreamSpec& spec) {
  return key_to_advance(store, spec, false);
}

std::string advance_ceilings(StoreEditor& store, const StreamSpec& spec, UnixTime time) {
  std::string key = create_stream(store, spec);
  store.change_stream(key, [&](StreamRecord& record, const Ledger&) {
    if (record.state == StreamState::alias)
      throw Error("stream {} has just been merged", quote(key));
    record.floor = std::max(record.floor, time);
    ++record.advances;  // so that hosts report back at once, even if the floor has not moved
  });
  return key;
}

std::string advance_counters(StoreEditor& store, const StreamSpec& spec,
                             const CounterAdvance& advance) {
  std::string key = key_to_advance(store, spec, advance.reclaims);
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
