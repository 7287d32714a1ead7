// The vote on the time. Each live host writes its clock into its tenure, and compares its own with
// the median of them all.
#pragma once

#include <string>

#include "core/clock/discipline.h"
#include "core/ledger/ledger.h"

namespace snowgun {

struct ClockVote {
  std::size_t hosts = 1;  // that voted, this one included
  Nanos ahead_by{};       // this host's clock minus the median
  bool apart = false;     // by more than the lease and `max_offset`

  // Two hosts that disagree cannot tell which is wrong.
  [[nodiscard]] bool outvoted() const noexcept { return apart && hosts >= 3; }
};

// The time that this host puts forward; zero, to abstain.
UnixTime ballot_for(const Moment& moment) noexcept;

// `read_at` says when each tenure was read. Its clock is taken to have run on since, until `boot`.
ClockVote count_clock_votes(const Ledger& ledger, const std::string& own_token, UnixTime now,
                            Nanos lease, Nanos max_offset,
                            const std::map<std::string, BootTime>& read_at = {},
                            BootTime boot = {});

}  // namespace snowgun
