#include "core/keeper/clock_vote.h"

#include <algorithm>
#include <vector>

namespace snowgun {
namespace {

Nanos ahead_of_median(std::vector<UnixTime> clocks, UnixTime now) {
  std::ranges::sort(clocks);
  const Nanos to_lower = now - clocks[(clocks.size() - 1) / 2];
  const Nanos to_upper = now - clocks[clocks.size() / 2];
  // Of two hosts, both should hear that they disagree. Of more, a tie goes in this host's favour.
  if (clocks.size() == 2) return to_lower + to_upper;
  return abs(to_lower) < abs(to_upper) ? to_lower : to_upper;
}

}  // namespace

// Hosts in holdover abstain, or two of them could shut out a host whose clock is right.
UnixTime ballot_for(const Moment& moment) noexcept {
  return moment.trusted && !moment.in_holdover ? moment.now : UnixTime{};
}

ClockVote count_clock_votes(const Ledger& ledger, const std::string& own_token, UnixTime now,
                            Nanos tolerance) {
  std::vector<UnixTime> clocks{now};
  for (const auto& [token, tenure] : ledger.tenures()) {
    if (token != own_token && tenure.open && tenure.clock != UnixTime{} && ledger.is_live(token)) {
      clocks.push_back(tenure.clock);
    }
  }
  const Nanos ahead_by = ahead_of_median(clocks, now);
  return {clocks.size(), ahead_by, abs(ahead_by) > tolerance};
}

}  // namespace snowgun
