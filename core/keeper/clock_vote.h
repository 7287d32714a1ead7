// The vote on the time. Each live host writes its clock into its tenure, and compares its own with
// the median of them all. Fewer than three hosts cannot tell which is wrong, so then the store's
// clock has a vote too. Among more it has none, since it often is one of theirs.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>

#include "core/clock/discipline.h"
#include "core/store/ledger.h"

namespace snowgun {

struct ClockVote {
  std::size_t hosts = 1;  // that voted, this one included
  Nanos ahead_by{};       // this host's clock minus the median
  bool apart = false;     // by more than the lease and `max_offset`
  bool with_store = false;
  bool has_doubts = false;    // some hosts' ballots are old, and they may be dead
  bool is_undecided = false;  // this host is outvoted if they are not

  // One against one, only a host that is ahead gives way: its ceiling could never be taken back.
  [[nodiscard]] bool outvoted() const noexcept {
    return apart && (hosts >= 3 || (with_store && (hosts == 2 || ahead_by > 0ns)));
  }
  // For messages, such as "3 h ahead of the store's".
  [[nodiscard]] std::string text() const;
};

// The time that this host puts forward; zero, to abstain.
UnixTime ballot_for(const Moment& moment) noexcept;

// `seen_at` says when each ballot was first read. Its clock is taken to have run on since, until
// `boot`.
ClockVote count_clock_votes(const Ledger& ledger, const std::set<std::string>& abstaining,
                            UnixTime now, Nanos lease, Nanos max_offset,
                            const std::map<std::string, BootTime>& seen_at = {}, BootTime boot = {},
                            std::optional<UnixTime> store_clock = {});

// Decides whose ballots count. A store that restarts revives every lease, so a live key does not
// show that a host is alive. One whose ballot lies behind must first be seen to renew.
class BallotBox {
 public:
  struct Voter {
    std::string host;
    std::string name;
    Nanos lease;
    Nanos max_offset;
  };

  // Until now, this host has heard nothing of the store since its commit at that time.
  void note_silence(UnixTime last_commit) noexcept;
  // `read_at` says when each tenure was last read.
  ClockVote count(const Ledger& ledger, const std::map<std::string, BootTime>& read_at,
                  const Voter& voter, const Moment& moment, std::optional<UnixTime> store_clock);

 private:
  struct Ballot {
    std::uint64_t commits = 0;
    BootTime seen_at;
    bool has_ever_renewed = false;
    bool is_fresh = false;    // it was written since a reading, with no silence in between
    bool is_watched = false;  // it has been read since the last silence
  };

  std::map<std::string, Ballot> ballots_;  // by token
  UnixTime last_commit_;
};

}  // namespace snowgun
