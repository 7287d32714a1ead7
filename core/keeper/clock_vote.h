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

  // One against one, only a host that is ahead gives way: its ceiling could never be taken back.
  [[nodiscard]] bool outvoted() const noexcept {
    return apart && (hosts >= 3 || (with_store && (hosts == 2 || ahead_by > 0ns)));
  }
  // For messages, such as "3 h ahead of the store's".
  [[nodiscard]] std::string text() const;
};

// The time that this host puts forward; zero, to abstain.
UnixTime ballot_for(const Moment& moment) noexcept;

// The tenures that may be on this host's own clock, which must not vote twice. One that shares only
// its name may be an earlier process's, whose state directory was lost, until it is seen to renew.
class OwnTenures {
 public:
  std::set<std::string> find(const Ledger& ledger, const std::string& host,
                             const std::string& name);

 private:
  std::map<std::string, std::uint64_t> first_commits_;  // of namesakes, by token
};

// `read_at` says when each tenure was read. Its clock is taken to have run on since, until `boot`.
ClockVote count_clock_votes(const Ledger& ledger, const std::set<std::string>& own_tenures,
                            UnixTime now, Nanos lease, Nanos max_offset,
                            const std::map<std::string, BootTime>& read_at = {}, BootTime boot = {},
                            std::optional<UnixTime> store_clock = {});

}  // namespace snowgun
