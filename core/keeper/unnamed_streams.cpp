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

Transaction UnnamedStreams::plan_survey(const Ledger& ledger) {
  constexpr std::size_t hosts_at_once = 5;
  if (whole_) return {.reads = {Ledger::hosts_prefix}};
  const Page page{Ledger::hosts_prefix, std::exchange(cursor_, ""), hosts_at_once};
  auto host = ledger.hosts().upper_bound(page.after);
  for (std::size_t count = 1; host != ledger.hosts().end() && count <= page.most; ++host, ++count) {
    if (count == page.most) cursor_ = host->first;
  }
  return {.pages = {page}};
}

void UnnamedStreams::survey(const Ledger& ledger, BootTime now) {
  const bool counters_unknown = !hosts_of_first_release(ledger).empty();
  const bool was_whole = std::exchange(whole_, false);
  const std::map<std::string, bool> before = std::exchange(suspects_, {});
  for (const std::string& key : unnamed_) {
    const bool may_be_served = !hosts_serving(ledger, key).empty() ||
                               (counters_unknown && ledger.stream(key)->has_counters());
    if (may_be_served && !replaced_.contains(key)) continue;
    if (was_whole || before.contains(key)) {
      suspects_[key] = replaced_.contains(key);
    } else {
      whole_ = true;
    }
  }
  survey_at_ = whole_ ? now : now + interval_;
}

}  // namespace snowgun
