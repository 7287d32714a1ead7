#include "core/keeper/peers.h"

#include <algorithm>
#include <set>

namespace snowgun {

Transaction plan_tidying(const Ledger& ledger) {
  constexpr std::size_t most_at_once = 32;
  std::set<std::string_view> owners;
  for (const auto& [name, record] : ledger.streams()) {
    for (const Holding& holding : record.holdings) owners.insert(holding.owner);
  }
  Transaction tidying;
  for (const auto& [name, tenure] : ledger.retired()) {
    if (tidying.writes.size() < most_at_once && tenure.commits < ledger.commits_of(tenure.host)) {
      tidying.writes.push_back({Ledger::retired_prefix + name, std::nullopt});
    }
  }
  for (const auto& [token, tenure] : ledger.tenures()) {
    if (tidying.writes.size() >= most_at_once) break;
    const std::string key = Ledger::tenure_key(token);
    if (tenure.open) {
      if (ledger.is_live(token)) continue;
      Tenure closed = tenure;
      closed.open = false;
      tidying.writes.push_back({key, encode(closed)});
    } else {
      if (owners.contains(token)) continue;
      // A host's latest tenure holds the count that would reveal a rollback, so it is only moved
      // aside.
      if (tenure.commits == ledger.commits_of(tenure.host)) {
        // By its count, not its token: a late write can bring a token back with a lower one.
        tidying.writes.push_back(
            {Ledger::retired_under(tenure.host) + std::to_string(tenure.commits), encode(tenure)});
      }
      tidying.writes.push_back({key, std::nullopt});
    }
    tidying.conditions.push_back(ledger.unchanged(key));
  }
  return tidying;
}

PeerClocks compare_clocks(const Ledger& ledger, const std::string& own_token, UnixTime now) {
  std::vector<UnixTime> clocks{now};
  for (const auto& [token, tenure] : ledger.tenures()) {
    if (token != own_token && tenure.open && tenure.clock != UnixTime{} && ledger.is_live(token)) {
      clocks.push_back(tenure.clock);
    }
  }
  std::ranges::sort(clocks);
  const Nanos to_lower = now - clocks[(clocks.size() - 1) / 2];
  const Nanos to_upper = now - clocks[clocks.size() / 2];
  // Of two hosts, both should hear that they disagree. Of more, a tie goes in this host's favour.
  if (clocks.size() == 2) return {2, to_lower + to_upper};
  return {clocks.size(), abs(to_lower) < abs(to_upper) ? to_lower : to_upper};
}

}  // namespace snowgun
