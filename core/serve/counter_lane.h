// One counter or code stream on one core. The core serves from blocks that are already committed,
// and asks for more over a ring. Nothing that the core calls allocates.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "core/ids/permutation.h"
#include "core/ids/stream.h"
#include "core/serve/permit.h"
#include "core/serve/tenant_table.h"

namespace snowgun {

// Where a lane sends its requests: all of a core's share one ring.
struct RefillLine {
  static constexpr std::size_t ring_size = 2048;

  Ring<RefillRequest>& requests;
  std::uint16_t lane = 0;
};

class CounterLane {
 public:
  // With a permutation it gives codes. It awaits its first block without asking.
  CounterLane(const CounterSpec& counter, RefillLine line, std::uint64_t seed,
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

  // How often take() has asked control for a tenant that the core did not have.
  [[nodiscard]] std::uint64_t newcomers() const noexcept { return newcomers_; }
  [[nodiscard]] bool gives_codes() const noexcept { return permutation_.has_value(); }

  Grant take(std::uint32_t count, std::uint64_t tenant) noexcept;
  // `status` says whether refills can be expected, and a rise in `resets` voids every block held.
  void set_permit(const Permit& permit) noexcept;

  // For control. The table is made at the first call, which must come before a permit for tenants.
  TenantTable& tenants();
  // For control, once the core has stopped for good. Takes away all that it has not used.
  void surrender(const Permit& permit,
                 const std::function<void(std::uint64_t tenant, Block)>& take_back);

 private:
  [[nodiscard]] Grant grant(std::uint64_t position, std::uint32_t count) const noexcept {
    return {Status::ok, count, start_ + position * step_, step_};
  }
  Grant take_from(BlockCache& cache, std::uint64_t tenant, std::uint32_t count) noexcept;
  Grant take_for_tenant(std::uint32_t count, std::uint64_t tenant) noexcept;
  Grant take_code() noexcept;
  [[nodiscard]] Grant wait() const noexcept;
  [[nodiscard]] std::uint64_t left_for(const BlockCache& cache) const noexcept {
    return positions_ - std::min(cache.reserved, positions_);
  }
  bool ask(RefillRequest request) noexcept;
  void receive_refills() noexcept;
  void receive(BlockCache& cache, const Refill& refill) noexcept;
  void reset(std::uint32_t resets) noexcept;
  BlockCache& fresh(BlockCache& cache) const noexcept;

  static constexpr std::uint64_t never_cut = UINT64_MAX / 2;

  std::uint64_t quick_floor_ = never_cut;  // cut() leaves this many, so that take() asks in time
  std::size_t codes_ready_ = 0;
  std::size_t codes_used_ = 0;
  std::uint64_t start_;
  std::uint32_t step_;
  BlockCache own_{.asked = true};

  Status refill_status_ = Status::no_lease;
  std::uint32_t resets_ = 0;
  std::uint64_t positions_;
  std::uint32_t max_tenants_;
  RefillLine line_;
  std::size_t tenants_awaited_ = 0;
  std::uint64_t newcomers_ = 0;

  std::uint64_t seed_;
  // The core reads it only under a limit above 0, which is published after it is made.
  std::unique_ptr<TenantTable> tenants_;

  std::optional<Permutation> permutation_;
  std::vector<std::uint64_t> codes_;
  std::uint64_t first_code_ = 0;  // the position behind the first of them

 public:
  Ring<Refill> refills{1};  // of the stream's own counter
  Tally shortage;           // the Status of the last take from that
  Tally tenants_values;     // of all that it has granted, what was not of that
};

}  // namespace snowgun
