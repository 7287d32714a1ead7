#include "core/store/earlier_runs.h"

#include <algorithm>
#include <vector>

#include "core/base/text.h"
#include "core/store/tenures.h"

namespace snowgun {
namespace {

std::vector<const Tenure*> running_tenures_of(const Ledger& ledger, const std::string& host) {
  std::vector<const Tenure*> running;
  for (const auto& [token, tenure] : ledger.tenures()) {
    if (tenure.host == host && ledger.is_running(token)) running.push_back(&tenure);
  }
  return running;
}

// It may have renewed its lease since it was noted.
UnixTime serves_until(const Ledger& ledger, const std::string& host, const Tenure& noted) {
  const auto running = running_tenures_of(ledger, host);
  UnixTime until = noted.serves_until();
  for (const auto& [token, tenure] : ledger.tenures()) {
    if (tenure.host == host && (running.empty() || tenure.line != running.front()->line))
      until = std::max(until, tenure.serves_until());
  }
  return until;
}

}  // namespace

Transaction plan_noting_earlier_run(const Ledger& ledger, const std::string& host,
                                    const std::string& line) {
  if (!ledger.hosts().contains(host)) return {};
  const Tenure* last = ledger.last_tenure_of(host);
  // A tenure that was released has no reach, nor has one of a release that knows of no lines.
  if (last == nullptr || last->line == line || last->reach_ms == 0) return {};
  const auto noted = ledger.earlier().find(host);
  if (noted != ledger.earlier().end() && noted->second.serves_until() >= last->serves_until())
    return {};
  const std::string key = Ledger::earlier_key(host);
  return {{ledger.unchanged(key)}, {{key, encode(as_closed(*last))}}};
}

std::set<std::string> earlier_runs(const Ledger& ledger, UnixTime time) {
  std::set<std::string> names;
  for (const auto& [host, noted] : ledger.earlier()) {
    if (serves_until(ledger, host, noted) > time)
      names.insert(printable(noted.name) + " (earlier run)");
  }
  return names;
}

Transaction plan_forgetting_earlier_runs(const Ledger& ledger, const std::string& name) {
  Transaction forgetting;
  for (const auto& [host, noted] : ledger.earlier()) {
    if (noted.name == name && running_tenures_of(ledger, host).size() <= 1)
      forgetting.writes.push_back({Ledger::earlier_key(host), std::nullopt});
  }
  return forgetting;
}

}  // namespace snowgun
