// Chooses worker ranges, and works out the stream record that claims them.
// Invariant: no worker's ceiling is lower in the new record than it was in the ledger, unless the
// claimant has held that worker all along.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "core/store/ledger.h"

namespace snowgun {

struct ClaimPlan {
  StreamRecord record;
  std::size_t claimed = 0;
  std::set<std::string> freed;  // the closed tenures whose ceilings the record has taken in
};

// Who had a range is forgotten only when it is claimed, so that a host can come back to its own.
struct ClaimWishes {
  std::string host;            // its earlier ranges come first,
  UnixTime floor;              // unless they would make it wait past this
  bool spares_others = false;  // ranges that other hosts have just left come last
  std::vector<Holding> kept;   // free ranges that it still holds, each with the ceiling to inherit
};

// Claims up to `wanted` ranges for `token`. It prefers those whose ceilings have passed `now`, and
// takes none whose ceiling is later than `latest`.
ClaimPlan plan_claim(const Ledger& ledger, const StreamSpec& spec, const std::string& token,
                     std::size_t wanted, UnixTime now, UnixTime latest,
                     const ClaimWishes& wishes = {});

// Claims nothing, and only frees the workers of these closed tenures.
ClaimPlan plan_freeing(const Ledger& ledger, const StreamSpec& spec, std::set<std::string> owners);

// How far a pool's free ranges could replace the covered ones, in ranges of the stream's size.
struct Room {
  std::int64_t spare = 0;      // is negative if they could not
  std::int64_t uncovered = 0;  // the ranges of the host that asks, which have no cover
  bool can_grow = false;       // another host that may be running has cover to give back

  [[nodiscard]] bool allows_cover() const noexcept { return spare >= uncovered; }
  [[nodiscard]] bool is_worth_waiting_for() const noexcept { return spare < 0 && can_grow; }
};

// For the host of `token`. A range counts as free if its ceiling is no later than `latest`, unless
// it had no cover and its host is expected back for it.
Room room_in(const Ledger& ledger, const SnowflakeSpec& spec, const std::vector<Holding>& holdings,
             const std::string& token, UnixTime latest);

// None if the stream has no record.
const std::vector<Holding>& holdings_in(const Ledger& ledger, const std::string& stream);

// The stream's holdings that `token` owns, in the order of their workers.
std::vector<Holding> holdings_of(const Ledger& ledger, const std::string& stream,
                                 const std::string& token);

// The free workers of the pool whose ceilings are later than `latest`.
WorkerPool workers_ahead(const Ledger& ledger, const StreamSpec& spec, UnixTime latest);

// The pool, less the workers that another store has.
WorkerPool workers_in_this_store(const Ledger& ledger, const StreamSpec& spec);

// The ceiling that operators have put on all of a stream's workers.
UnixTime stream_floor(const Ledger& ledger, const std::string& stream);

}  // namespace snowgun
