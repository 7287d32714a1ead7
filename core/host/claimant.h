// Plans a host's claims: of its own ranges under a new tenure, of free ranges for cores that have
// none, and of more or less cover as each pool allows.
#pragma once

#include "core/host/range_holder.h"

namespace snowgun {

class Claimant {
 public:
  struct Terms {
    std::string token;
    std::string line;
    ClaimWishes wishes;
    UnixTime now;
    UnixTime latest;  // a range whose ceiling is later is not worth waiting for
    bool wants_cover = false;
  };

  // It is for one step, in which neither changes.
  Claimant(RangeHolder& ranges, const Ledger& ledger, Terms terms)
      : streams_(ranges.streams()), ledger_(ledger), terms_(std::move(terms)) {}

  [[nodiscard]] bool can_claim();
  // The claims to try next. No writes if there are none. They must be sent as a commit, whose
  // success is told to on_claimed().
  Transaction plan(std::size_t batch_bytes);
  // The keys of the records that it may have to write.
  [[nodiscard]] std::vector<std::string> records_to_claim();

 private:
  struct Claim {
    Transaction transaction;
    bool is_covered = true;
    bool awaits_room = false;    // as in a StreamReport
    bool ends_the_room = false;  // which the pool had until now
  };

  [[nodiscard]] std::vector<Holding> ranges_to_keep(const RangeStream& stream) const;
  [[nodiscard]] Room room(const RangeStream& stream, const std::vector<Holding>& all) const;
  [[nodiscard]] bool allows_cover(const RangeStream& stream, const std::vector<Holding>& all) const;
  [[nodiscard]] Transaction write(const RangeStream& stream, const ClaimPlan& plan) const;
  Claim plan_cover_in(const RangeStream& stream) const;
  Claim plan_in(RangeStream& stream) const;

  std::deque<RangeStream>& streams_;
  const Ledger& ledger_;
  Terms terms_;
};

void on_claimed(RangeHolder& ranges);

// The keys of the streams that have no room, and that name an owner who has gone. They may be out
// of date.
std::vector<std::string> doubtful_records(const RangeHolder& ranges, const Ledger& ledger);

// The first stream that could not give each core a range whose ceiling is before `time`.
const StreamSpec* stream_without_room(const RangeHolder& ranges, const Ledger& ledger,
                                      UnixTime time);

}  // namespace snowgun
