// One counter or code stream on one core. The core serves from blocks that are already committed,
// and asks for more over a ring. Nothing here allocates after construction.
#pragma once

#include <optional>
#include <vector>

#include "core/ids/permutation.h"
#include "core/ids/stream.h"
#include "core/serve/block_cache.h"
#include "core/serve/permit.h"
#include "core/serve/ring.h"

namespace snowgun {

class CounterLane {
 public:
  // With a permutation it gives codes.
  CounterLane(const CounterSpec& counter, std::uint64_t seed,
              std::optional<Permutation> permutation = {});

  // Whether cut() may stand in for take(), for the stream's own counter.
  [[nodiscard]] bool can_cut(std::uint64_t count) const noexcept {
    return count + quick_floor_ <= own_.current.count;
  }
  Grant cut(std::uint32_t count) noexcept { return grant(own_.cut(count), count); }

  // Up to `most` of the codes that take() has made ready. They last until its next call.
  std::span<const std::uint64_t> cut_codes(std::size_t most) noexcept {
    const std::size_t count = std::min(most, codes_ready_ - codes_used_);
    return {codes_.data() + std::exchange(codes_used_, codes_used_ + count), count};
  }

  Grant take(std::uint32_t count, std::uint64_t tenant) noexcept;
  // `status` says whether refills can be expected, and a rise in `resets` voids every block held.
  void set_permit(const Permit& permit) noexcept;

 private:
  [[nodiscard]] Grant grant(std::uint64_t position, std::uint32_t count) const noexcept {
    return {Status::ok, count, start_ + position * step_, step_};
  }
  Grant take_from(BlockCache& cache, std::uint32_t count) noexcept;
  Grant take_for_tenant(std::uint32_t count, std::uint64_t tenant) noexcept;
  Grant take_code() noexcept;
  [[nodiscard]] Grant wait() const noexcept;
  bool ask(const RefillRequest& request) noexcept;
  void receive(const Refill& refill) noexcept;
  void reset(std::uint32_t resets) noexcept;
  BlockCache& slot_of(std::uint64_t tenant) noexcept;
  BlockCache& fresh(BlockCache& cache) const noexcept;

  static constexpr std::uint64_t never_cut = UINT64_MAX / 2;

  std::uint64_t quick_floor_ = never_cut;  // cut() leaves this many, so that take() asks in time
  std::size_t codes_ready_ = 0;
  std::size_t codes_used_ = 0;
  std::uint64_t start_;
  std::uint32_t step_;
  BlockCache own_;

  Status refill_status_ = Status::no_lease;
  std::uint32_t resets_ = 0;
  std::size_t capacity_;  // of each ring, so also the most requests that may await their refills
  std::size_t awaited_ = 0;

  // Open addressing, never more than four fifths full. A tenant enters with its first block.
  std::vector<BlockCache> tenants_;
  std::uint64_t room_for_tenants_;
  std::uint64_t seed_;
  // Tenants with no cache that have been asked about or turned away. Newer ones replace older.
  struct NewTenant {
    std::uint64_t tenant = 0;
    bool refused = false;
  };
  std::vector<NewTenant> newcomers_;

  std::optional<Permutation> permutation_;
  std::vector<std::uint64_t> codes_;

 public:
  Ring<RefillRequest> requests;
  Ring<Refill> refills;
  Tally shortage;  // the Status of the last take from the stream's own counter
};

}  // namespace snowgun
