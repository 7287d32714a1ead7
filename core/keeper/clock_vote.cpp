#include "core/keeper/clock_vote.h"

#include <fmt/core.h>

#include <algorithm>
#include <vector>

namespace snowgun {
namespace {

Nanos ahead_of_median(std::vector<UnixTime> clocks, UnixTime now) {
  std::ranges::sort(clocks);
  const Nanos to_lower = now - clocks[(clocks.size() - 1) / 2];
  const Nanos to_upper = now - clocks[clocks.size() / 2];
  // Of two clocks, both should hear that they disagree. Of more, a tie goes in this host's favour.
  if (clocks.size() == 2) return to_lower + to_upper;
  return abs(to_lower) < abs(to_upper) ? to_lower : to_upper;
}

}  // namespace

std::string ClockVote::text() const {
  return fmt::format("{} {} {}", describe_duration(ahead_by),
                     ahead_by > 0ns ? "ahead of" : "behind",
                     hosts == 1 ? "the store's"
                                : fmt::format("the median of {} live hosts{}", hosts,
                                              with_store ? " and the store" : ""));
}

// Hosts in holdover abstain, or two of them could shut out a host whose clock is right.
UnixTime ballot_for(const Moment& moment) noexcept {
  return moment.trusted && !moment.in_holdover ? moment.now : UnixTime{};
}

std::set<std::string> OwnTenures::find(const Ledger& ledger, const std::string& host,
                                       const std::string& name) {
  std::erase_if(first_commits_,
                [&](const auto& each) { return ledger.tenure(each.first) == nullptr; });
  std::set<std::string> own;
  for (const auto& [token, tenure] : ledger.tenures()) {
    if (tenure.host == host ||
        (tenure.name == name &&
         first_commits_.emplace(token, tenure.commits).first->second == tenure.commits))
      own.insert(token);
  }
  return own;
}

ClockVote count_clock_votes(const Ledger& ledger, const std::set<std::string>& own_tenures,
                            UnixTime now, Nanos lease, Nanos max_offset,
                            const std::map<std::string, BootTime>& read_at, BootTime boot,
                            std::optional<UnixTime> store_clock) {
  std::vector<UnixTime> clocks{now};
  for (const auto& [token, tenure] : ledger.tenures()) {
    if (!own_tenures.contains(token) && tenure.open && tenure.clock != UnixTime{} &&
        ledger.is_live(token)) {
      // A ballot is as old as its host's last renewal, which with a long lease is long ago.
      const Nanos older_by = std::max<Nanos>(tenure.lease_ms * 1ms - lease, 0ns);
      const auto read = read_at.find(token);
      const UnixTime clock = tenure.clock + (read != read_at.end() ? boot - read->second : 0ns);
      clocks.push_back(std::clamp(now, clock, clock + older_by));
    }
  }
  std::size_t hosts = clocks.size();
  if (store_clock && hosts < 3) {
    // Another host that agrees with neither settles nothing.
    const Nanos tolerance = lease + max_offset;
    if (abs(clocks.back() - now) > tolerance && abs(clocks.back() - *store_clock) > tolerance)
      clocks.pop_back();
    hosts = clocks.size();
    clocks.push_back(*store_clock);
  }
  const Nanos ahead_by = ahead_of_median(clocks, now);
  return {hosts, ahead_by, abs(ahead_by) > lease + max_offset, clocks.size() > hosts};
}

}  // namespace snowgun
