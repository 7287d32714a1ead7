#include "core/keeper/unnamed_streams.h"

#include <utility>

#include "core/ledger/stream_names.h"

namespace snowgun {

void UnnamedStreams::review(const Ledger& ledger, const std::set<std::string>& named,
                            const HostMemory& memory) {
  std::set<std::string> unnamed;
  for (const auto& [key, record] : ledger.streams()) {
    if (record.state == StreamState::active && !named.contains(key)) unnamed.insert(key);
  }
  if (unnamed != unnamed_) survey_at_ = {};
  unnamed_ = std::move(unnamed);
  replaced_ = memory.replaced_streams;
  std::erase_if(suspects_, [&](const auto& each) { return !unnamed_.contains(each.first); });
}

void UnnamedStreams::survey(const Ledger& ledger, BootTime now) {
  survey_at_ = now + interval_;
  const bool counters_unknown = !hosts_of_first_release(ledger).empty();
  suspects_.clear();
  for (const std::string& key : unnamed_) {
    const bool may_be_served = !hosts_serving(ledger, key).empty() ||
                               (counters_unknown && ledger.stream(key)->has_counters());
    if (!may_be_served || replaced_.contains(key)) suspects_[key] = replaced_.contains(key);
  }
}

}  // namespace snowgun
