#include "core/store/recovery.h"

#include <algorithm>

#include "core/base/text.h"
#include "core/store/earlier_runs.h"

namespace snowgun {

bool is_recovered_in_haste(const Ledger& ledger, const HostState& host_state) {
  const Meta& meta = ledger.meta();
  if (meta.cover.ms > 0 && meta.cover.generation != meta.generation) return true;
  if (host_state.cover_ms == 0 || meta.generation <= host_state.generation) return false;
  return !meta.has_recovery_record() ||
         (meta.recovery.cover_ms < host_state.cover_ms && !meta.recovery.is_accounted_for);
}

bool is_resting(const Meta& meta, UnixTime time) noexcept {
  return meta.has_recovery_record() && meta.recovery.cover_ms > 0 &&
         !meta.recovery.is_accounted_for && meta.floor > time;
}

// A claim reaches a lease and `max_offset` past its host's clock. The sure floor has one lease more
// than any sound clock.
bool proves_holding(const Meta& meta, UnixTime ceiling, Nanos max_offset) noexcept {
  return meta.has_recovery_record() && ceiling > meta.recovery.sure_floor + max_offset;
}

bool was_used_unrecovered(const Ledger& ledger, const HostState& host_state, Nanos lease) {
  const Meta& meta = ledger.meta();
  if (!meta.has_recovery_record()) return true;
  // With all its commits there, this host can tell only that it was not using the store itself.
  if (ledger.commits_of(host_state.host) >= host_state.commits)
    return host_state.committed_at > meta.recovery.noticed_at - lease / 2;
  // The backup is older than this host's last commit, so whatever is later came after the restore.
  return std::ranges::any_of(ledger.tenures(), [&](const auto& each) {
    return each.second.generation != meta.generation && each.second.clock > host_state.committed_at;
  });
}

Transaction plan_remembering(const Ledger& ledger, const std::map<std::string, std::string>& hosts,
                             const std::set<std::string>& streams) {
  constexpr std::size_t most_at_once = 100;
  Transaction remembering;
  for (const auto& [id, name] : hosts) {
    const std::string key = Ledger::host_key(id);
    if (ledger.records().contains(key)) continue;
    if (remembering.writes.size() == most_at_once || remembering.bytes() > max_written_bytes / 2)
      break;
    remembering.conditions.push_back({key, std::nullopt});
    remembering.writes.push_back({key, encode(HostRecord{name, streams})});
  }
  return remembering;
}

std::set<std::string> hosts_missing(const Ledger& ledger) {
  std::map<std::string, std::string> missing;
  for (const auto& [id, host] : ledger.hosts()) {
    if (host.reported_in != ledger.meta().generation) missing[id] = host.name;
  }
  // One that states no cover has nothing to show, and a recovery closes every earlier tenure.
  for (const auto& [token, tenure] : ledger.tenures()) {
    if (tenure.reach_ms == 0 && ledger.is_running(token)) missing.erase(tenure.host);
  }
  std::set<std::string> names = earlier_runs(ledger);
  for (const auto& [id, name] : missing) names.insert(printable(name));
  return names;
}

}  // namespace snowgun
