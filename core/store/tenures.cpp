#include "core/store/tenures.h"

#include <algorithm>
#include <set>

#include "core/base/text.h"
#include "core/store/earlier_runs.h"

namespace snowgun {
namespace {

// A stored name may be of any length, and a write must fit beside its condition.
Tenure as_closed(Tenure tenure) {
  tenure.open = false;
  if (tenure.name.size() > max_host_name_bytes) tenure.name = tenure.host;
  return tenure;
}

}  // namespace

Transaction plan_leaving_store(const Ledger& ledger, const HostState& host_state,
                               const std::string& line, UnixTime ceiling) {
  Transaction leaving = plan_closing(ledger, {host_state.token, ceiling});
  if (!host_state.is_copy && ledger.hosts().contains(host_state.host))
    leaving.join(plan_host_record(ledger, host_state.host, line, std::nullopt));
  return leaving;
}

Transaction plan_missing_record(const Ledger& ledger, const Tenure& tenure) {
  const std::string key = Ledger::host_key(tenure.host);
  if (tenure.lease_ms > 0 || ledger.records().contains(key)) return {};
  HostRecord record{as_closed(tenure).name};
  for (const auto& [name, stream] : ledger.streams()) {
    if (stream.has_counters()) record.streams.insert(name);
  }
  if (record.streams.empty()) return {};
  return {{ledger.unchanged(key)}, {{key, encode(record)}}};
}

Transaction plan_opening(const Ledger& ledger, const std::string& token, LeaseId lease) {
  Transaction opening{.writes = {{Ledger::live_key(token), R"({"format":1})", lease}}};
  if (!ledger.has_meta()) opening.writes.push_back({Ledger::meta_key, encode(Meta{})});
  return opening;
}

bool is_open(const Ledger& ledger, const std::string& token) {
  const Tenure* stored = ledger.tenure(token);
  return stored != nullptr && stored->open;
}

Transaction plan_closing(const Ledger& ledger, const EndedTenure& ended) {
  if (!is_open(ledger, ended.token)) return {};
  Tenure closed = as_closed(*ledger.tenure(ended.token));
  // What the ranges inherited stays in the stream records, so this cannot undercut it.
  closed.ceiling = std::min(closed.ceiling, ended.ceiling);
  if (ended.ceiling != UnixTime::max()) closed.reach_ms = 0;
  const std::string key = Ledger::tenure_key(ended.token);
  return {.conditions = {ledger.unchanged(key)},
          .writes = {{key, encode(closed)}, {Ledger::live_key(ended.token), {}}}};
}

Transaction plan_tidying(const Ledger& ledger, const std::set<std::string>& settled, UnixTime now) {
  constexpr std::size_t most_at_once = 32;
  // A stream record that cannot be read may name any owner.
  std::set<std::string> unneeded;
  if (!ledger.has_unreadable_under(Ledger::stream_key(""))) unneeded = settled;
  for (const auto& [name, record] : ledger.streams()) {
    if (unneeded.empty()) break;
    for (const Holding& holding : record.holdings) unneeded.erase(holding.owner);
  }
  Transaction tidying;
  for (const auto& [name, tenure] : ledger.retired()) {
    if (tidying.writes.size() < most_at_once && tenure.commits < ledger.commits_of(tenure.host)) {
      tidying.writes.push_back({Ledger::retired_prefix + name, std::nullopt});
    }
  }
  for (const auto& [token, tenure] : ledger.tenures()) {
    if (tidying.writes.size() >= most_at_once) break;
    if (tenure.open ? ledger.is_live(token) : !unneeded.contains(token)) continue;
    const bool is_latest = !tenure.open && tenure.commits == ledger.commits_of(tenure.host);
    // It is all that shows commands that its host may be serving.
    if (is_latest && tenure.reach_ms > tenure.lease_ms && tenure.serves_until() > now) continue;
    const std::string key = Ledger::tenure_key(token);
    if (tidying.bytes() + ledger.records().at(key).size() > max_planned_bytes) continue;
    if (tenure.open) {
      if (Transaction record = plan_missing_record(ledger, tenure); !record.writes.empty()) {
        record.join(plan_closing(ledger, {token}));
        return record;
      }
      tidying.writes.push_back({key, encode(as_closed(tenure))});
    } else {
      // A host's latest tenure holds the count that would reveal a rollback, so it is kept aside.
      if (is_latest) {
        // By its count, not its token: a late write can bring a token back with a lower one.
        tidying.writes.push_back(
            {Ledger::retired_under(tenure.host) + std::to_string(tenure.commits),
             encode(as_closed(tenure))});
      }
      tidying.writes.push_back({key, std::nullopt});
    }
    tidying.conditions.push_back(ledger.unchanged(key));
  }
  return tidying;
}

std::map<std::string, std::string> hosts_out_of_touch(const Ledger& ledger, UnixTime now) {
  std::map<std::string, std::string> names;
  for (const auto& [token, tenure] : ledger.tenures()) {
    if (tenure.serves_until() > now && ledger.hosts().contains(tenure.host))
      names[tenure.host] = printable(tenure.name);
  }
  for (const auto& [token, tenure] : ledger.tenures()) {
    if (ledger.is_running(token)) names.erase(tenure.host);
  }
  return names;
}

}  // namespace snowgun
