#include "core/host/dropped_streams.h"

#include <utility>

#include "core/base/text.h"
#include "core/store/stream_names.h"

namespace snowgun {

std::set<std::string> streams_served(const Ledger& ledger) {
  std::set<std::string> keys;
  for (const auto& [token, tenure] : ledger.tenures()) {
    const auto host = ledger.hosts().find(tenure.host);
    if (ledger.is_running(token) && host != ledger.hosts().end())
      keys.insert(host->second.streams.begin(), host->second.streams.end());
  }
  return keys;
}

DroppedStreams::DroppedStreams(const Ledger& ledger, const HostState& host_state,
                               const std::set<std::string>& named,
                               const std::set<std::string>& served) {
  constexpr std::uint64_t in_use = UINT64_MAX;
  const auto note = [&](const std::string& name, std::uint64_t left) {
    std::string key = key_of(ledger, name);
    left_[key] = std::max(left_[key], left);
    return key;
  };
  const auto add = [&](std::string_view kind, const std::string& key) {
    by_kind_[std::string(kind)].insert(key);
  };
  const auto is_left = [&](const std::string& key) {
    const StreamRecord* record = ledger.stream(key);
    return !named.contains(key) && (record == nullptr || record->state != StreamState::retired);
  };
  const auto add_earlier = [&](const std::string& key) {
    const StreamRecord* record = ledger.stream(key);
    if (record != nullptr && is_left(key) && !served.contains(key))
      add(record->identity.at("kind"), key);
  };
  for (const std::string& key : served) {
    const StreamRecord* record = ledger.stream(key);
    if (record != nullptr && record->state == StreamState::active && named.contains(key))
      note(key, in_use);
  }
  for (const auto& [name, last] : host_state.streams) {
    const std::string key =
        note(last.key, host_state.dropped_streams.contains(last.key) ? 0 : in_use);
    if (!is_left(key)) continue;
    if (const StreamRecord* record = ledger.stream(key)) {
      add(record->identity.at("kind"), key);
    } else {  // a wipe has taken it
      add(last.workers.empty() ? CounterSpec::kind : SnowflakeSpec::kind, key);
      if (last.workers.empty()) add(CodeSpec::kind, key);
    }
  }
  for (const auto& [name, left] : host_state.dropped_streams) add_earlier(note(name, left));
  // A state with no list of streams still names its counters.
  for (const auto& [name, store] : host_state.counters)
    add_earlier(note(name, host_state.streams.empty() ? in_use : 0));
}

std::string DroppedStreams::objection_to(const StreamSpec& fresh, const std::string& key) const {
  const auto dropped = by_kind_.find(fresh.identity().at("kind"));
  if (dropped == by_kind_.end()) return "";
  const std::uint64_t left = left_.contains(key) ? left_.at(key) : 0;
  std::set<std::string> keys;
  for (const std::string& each : dropped->second) {
    if (left == 0 || left_.at(each) > left) keys.insert(printable(each));
  }
  if (keys.empty()) return "";
  return fmt::format(
      "no host is serving it, and it could repeat the ids of {0} that this host has dropped: {1}. "
      "If it is {2} renamed, give it aliases = [\"{3}\"], and reload, which joins them for good. "
      "If it is new, or is only being put back, run `snowgun streams create {4} --config FILE`. Or "
      "retire what is finished with: `snowgun streams retire {3} --config FILE`",
      keys.size() == 1 ? "a stream" : "the streams", join(keys),
      keys.size() == 1 ? "that one" : "one of those", keys.size() == 1 ? *keys.begin() : "OLD",
      fresh.name);
}

}  // namespace snowgun
