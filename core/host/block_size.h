// How large a counter's next block and its reserve should be. Only values that were granted count.
#pragma once

#include "core/ids/stream.h"
#include "core/serve/block_cache.h"

namespace snowgun {

struct BlockTimes {
  BootTime now;
  BootTime asked_at;  // or a little before
  Nanos refill_time;  // from the core's asking to its having this block
  Nanos horizon;      // that a block should last, once that much has been used
};

// `remaining` is how many positions nobody has reserved.
std::uint64_t block_size(const RefillRequest& request, std::uint64_t remaining,
                         const BlockTimes& times);

struct ReserveTerms {
  double use_in_cover = 0;      // what the counter would use meanwhile
  std::uint64_t remaining = 0;  // that nobody has reserved
  std::size_t cores = 1;
  std::size_t hosts = 1;
};

// How many values of the counter a host should have in reserve.
std::uint64_t reserve_size(const StreamSpec& spec, std::uint64_t tenant, const ReserveTerms& terms);

// Keeps a replayed request or a runaway loop from ending a counter: after a burst, it is reserved
// no faster than would last a month. It is a bucket of credit that all hosts share, kept in the
// counter's record as the time at which the bucket is full again.
class Pace {
 public:
  static constexpr Nanos life = 30 * 24h;

  Pace(const CounterSpec& counter, UnixTime paced_until, UnixTime now) noexcept;

  // How much of a block of that size may be reserved now. Nothing, while it would be so little that
  // the store was written more than once a second.
  [[nodiscard]] std::uint64_t allow(std::uint64_t size) const noexcept;
  // The record's new `paced_until`.
  [[nodiscard]] UnixTime after(std::uint64_t size) const noexcept;

  // The record's `paced_until`, once so many values have been given back.
  static UnixTime refund(const CounterSpec& counter, UnixTime paced_until,
                         std::uint64_t count) noexcept;

 private:
  UnixTime now_;
  double ns_each_ = 0;  // zero if it has no pace
  double burst_ = 0;
  double owed_ = 0;
};

}  // namespace snowgun
