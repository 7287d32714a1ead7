#include "core/keeper/unnamed_streams.h"

#include <utility>

#include "core/base/text.h"
#include "core/ledger/stream_names.h"

namespace snowgun {

DroppedStreams::DroppedStreams(const Ledger& ledger, const HostMemory& memory,
                               const std::set<std::string>& named) {
  const auto is_left = [&](const std::string& key) {
    const StreamRecord* record = ledger.stream(key);
    return !named.contains(key) && (record == nullptr || record->state != StreamState::retired);
  };
  for (const auto& [name, served] : memory.streams) {
    const std::string key = key_of(ledger, served.key);
    if (!is_left(key)) continue;
    if (const StreamRecord* record = ledger.stream(key)) {
      by_kind_.emplace(record->identity.at("kind"), key);
    } else {  // a wipe has taken it
      by_kind_.emplace(served.workers.empty() ? CounterSpec::kind : SnowflakeSpec::kind, key);
      if (served.workers.empty()) by_kind_.emplace(CodeSpec::kind, key);
    }
  }
  std::set<std::string> earlier = memory.dropped_streams;
  for (const auto& [key, store] : memory.counters) earlier.insert(key);
  for (const std::string& name : earlier) {
    const std::string key = key_of(ledger, name);
    const StreamRecord* record = ledger.stream(key);
    if (record != nullptr && is_left(key) && hosts_serving(ledger, key).empty())
      by_kind_.emplace(record->identity.at("kind"), key);
  }
}

std::string DroppedStreams::objection_to(const StreamSpec& fresh) const {
  const auto dropped = by_kind_.find(fresh.identity().at("kind"));
  if (dropped == by_kind_.end()) return "";
  return fmt::format(
      "it is new, and this host has dropped the stream {0}, whose ids it would repeat. If it is "
      "that stream renamed, give it aliases = [\"{0}\"], and reload. If it is another, run "
      "`snowgun streams create {1} --config FILE`. If {0} is finished with, run `snowgun streams "
      "retire {0} --config FILE`",
      printable(dropped->second), fresh.name);
}

void UnnamedStreams::review(const Ledger& ledger, const std::set<std::string>& named) {
  std::set<std::string> unnamed;
  for (const auto& [key, record] : ledger.streams()) {
    if (record.state == StreamState::active && !named.contains(key)) unnamed.insert(key);
  }
  if (unnamed != unnamed_) survey_at_ = {};
  unnamed_ = std::move(unnamed);
  std::erase_if(suspects_, [&](const std::string& key) { return !unnamed_.contains(key); });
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
  const std::set<std::string> before = std::exchange(suspects_, {});
  for (const std::string& key : unnamed_) {
    const bool may_be_served = !hosts_serving(ledger, key).empty() ||
                               (counters_unknown && ledger.stream(key)->has_counters());
    if (may_be_served) continue;
    if (was_whole || before.contains(key)) {
      suspects_.insert(key);
    } else {
      whole_ = true;
    }
  }
  survey_at_ = whole_ ? now : now + interval_;
}

}  // namespace snowgun
