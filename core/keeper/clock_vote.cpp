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

ClockVote count_clock_votes(const Ledger& ledger, const std::set<std::string>& abstaining,
                            UnixTime now, Nanos lease, Nanos max_offset,
                            const std::map<std::string, BootTime>& seen_at, BootTime boot,
                            std::optional<UnixTime> store_clock) {
  std::vector<UnixTime> clocks{now};
  for (const auto& [token, tenure] : ledger.tenures()) {
    if (!abstaining.contains(token) && tenure.open && tenure.clock != UnixTime{} &&
        ledger.is_live(token)) {
      // A ballot is as old as its host's last renewal, which with a long lease is long ago.
      const Nanos older_by = std::max<Nanos>(tenure.lease_ms * 1ms - lease, 0ns);
      const auto read = seen_at.find(token);
      const UnixTime clock = tenure.clock + (read != seen_at.end() ? boot - read->second : 0ns);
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

void BallotBox::note_silence(UnixTime last_commit) noexcept {
  last_commit_ = last_commit;
  for (auto& [token, ballot] : ballots_) ballot.is_watched = false;
}

ClockVote BallotBox::count(const Ledger& ledger, const std::map<std::string, BootTime>& read_at,
                           const Voter& voter, const Moment& moment,
                           std::optional<UnixTime> store_clock) {
  std::erase_if(ballots_, [&](const auto& each) { return ledger.tenure(each.first) == nullptr; });
  std::set<std::string> abstaining;
  std::set<std::string> doubtful;
  std::map<std::string, BootTime> seen_at;
  for (const auto& [token, tenure] : ledger.tenures()) {
    const auto read = read_at.find(token);
    const BootTime last_read = read != read_at.end() ? read->second : moment.boot;
    Ballot& ballot = ballots_.try_emplace(token, Ballot{tenure.commits, last_read}).first->second;
    if (ballot.commits != tenure.commits)
      ballot = {tenure.commits, last_read, true, ballot.is_watched};
    ballot.is_watched |= last_read == moment.boot;
    seen_at[token] = ballot.seen_at;
    // One that shares only our name may be an earlier process's, whose state directory was lost.
    const bool is_own =
        tenure.host == voter.host || (tenure.name == voter.name && !ballot.has_ever_renewed);
    const Nanos lease = std::max<Nanos>(tenure.lease_ms * 1ms, voter.lease);
    const bool is_old =
        !ballot.is_fresh && tenure.clock != UnixTime{} && ledger.is_running(token) &&
        moment.now - tenure.clock - (moment.boot - ballot.seen_at) > lease + voter.max_offset;
    // It fell silent when we did, as in a power cut; or it has missed two renewals under our eyes.
    const bool is_dead =
        tenure.clock <= last_commit_ + lease / 3 || last_read - ballot.seen_at > lease / 3;
    if (is_own || (is_old && is_dead)) {
      abstaining.insert(token);
    } else if (is_old) {
      doubtful.insert(token);
    }
  }
  const auto count_without = [&](const std::set<std::string>& tokens) {
    return count_clock_votes(ledger, tokens, moment.now, voter.lease, voter.max_offset, seen_at,
                             moment.boot, store_clock);
  };
  if (doubtful.empty()) return count_without(abstaining);
  const bool could_be_outvoted = count_without(abstaining).outvoted();
  abstaining.merge(doubtful);
  ClockVote vote = count_without(abstaining);
  vote.has_doubts = true;
  vote.is_undecided = could_be_outvoted && !vote.outvoted();
  return vote;
}

}  // namespace snowgun
