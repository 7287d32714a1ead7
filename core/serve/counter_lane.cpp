#include "core/serve/counter_lane.h"

#include "core/base/random.h"
#include "core/serve/issuer.h"

namespace snowgun {
namespace {

constexpr std::size_t requests_with_tenants = 1024;
constexpr std::size_t remembered_newcomers = 4096;
constexpr Nanos refill_time = 1ms;

}  // namespace

CounterLane::CounterLane(const CounterSpec& counter, std::uint64_t seed,
                         std::optional<Permutation> permutation)
    : start_(counter.start),
      step_(counter.step),
      capacity_(counter.max_tenants > 0 ? requests_with_tenants : 4),
      room_for_tenants_(counter.max_tenants),
      seed_(seed),
      permutation_(std::move(permutation)),
      codes_(permutation_ ? permutation_->batch_size() : 0),
      requests(capacity_),
      refills(capacity_) {
  if (room_for_tenants_ > 0) {
    tenants_.resize(room_for_tenants_ + room_for_tenants_ / 4 + 1);
    newcomers_.resize(remembered_newcomers);
  }
  requests.push({});
  own_.asked = true;
  awaited_ = 1;
}

void CounterLane::set_permit(const Permit& permit) noexcept {
  refill_status_ = permit.status;
  reset(permit.resets);
}

// Tenants' caches are voided as they are next met, so that this takes no time.
void CounterLane::reset(std::uint32_t resets) noexcept {
  if (resets <= resets_) return;
  resets_ = resets;
  codes_used_ = codes_ready_;
  fresh(own_);
}

BlockCache& CounterLane::fresh(BlockCache& cache) const noexcept {
  if (cache.resets != resets_)
    cache = {.tenant = cache.tenant, .resets = resets_, .asked = cache.asked};
  return cache;
}

BlockCache& CounterLane::slot_of(std::uint64_t tenant) noexcept {
  std::size_t slot = scale_below(mix64(tenant ^ seed_), tenants_.size());
  while (tenants_[slot].tenant != tenant && tenants_[slot].tenant != 0)
    slot = slot + 1 == tenants_.size() ? 0 : slot + 1;
  return tenants_[slot];
}

void CounterLane::receive(const Refill& refill) noexcept {
  --awaited_;
  reset(refill.resets);
  BlockCache& cache = refill.tenant == 0 ? own_ : slot_of(refill.tenant);
  if (cache.tenant != refill.tenant) {
    const bool refused = refill.status == Status::bad_request || room_for_tenants_ == 0;
    newcomers_[mix64(refill.tenant ^ seed_) % newcomers_.size()] = {refused ? refill.tenant : 0,
                                                                    refused};
    if (refused) return;
    --room_for_tenants_;
    cache.tenant = refill.tenant;
  }
  fresh(cache).asked = false;
  if (refill.resets != resets_) return;
  cache.add(refill.block);
  cache.last_size = refill.block.count;
  cache.last_at = refill.at;
  cache.ended = refill.status != Status::ok;
}

bool CounterLane::ask(const RefillRequest& request) noexcept {
  // A flood of new tenants must leave room for those in use, and they for the stream's own counter.
  const std::size_t limit = request.tenant == 0     ? capacity_
                            : request.last_size > 0 ? capacity_ - 1
                                                    : capacity_ / 2;
  if (awaited_ >= limit) return false;
  ++awaited_;
  requests.push(request);
  return true;
}

Grant CounterLane::wait() const noexcept {
  return refill_status_ == Status::ok ? busy_for(refill_time) : Grant::refusal(refill_status_);
}

Grant CounterLane::take_from(BlockCache& cache, std::uint32_t count) noexcept {
  const bool enough = cache.make_room(count);
  const std::uint64_t position = enough ? cache.cut(count) : 0;
  const bool low = !enough || cache.current.count + cache.spare.count <= cache.low_mark();
  if (low && !cache.asked && !cache.ended)
    cache.asked = ask({cache.tenant, count, cache.last_size, cache.last_at});
  if (enough) return grant(position, count);
  return cache.ended ? Grant::refusal(Status::exhausted) : wait();
}

Grant CounterLane::take_for_tenant(std::uint32_t count, std::uint64_t tenant) noexcept {
  if (tenants_.empty()) return Grant::refusal(Status::bad_request);
  if (BlockCache& cache = slot_of(tenant); cache.tenant == tenant)
    return take_from(fresh(cache), count);
  NewTenant& newcomer = newcomers_[mix64(tenant ^ seed_) % newcomers_.size()];
  if (room_for_tenants_ == 0 || (newcomer.tenant == tenant && newcomer.refused))
    return Grant::refusal(Status::bad_request);
  if (newcomer.tenant != tenant && ask({tenant, count})) newcomer = {tenant};
  return wait();
}

Grant CounterLane::take_code() noexcept {
  if (codes_used_ == codes_ready_) {
    own_.make_room(1);
    const Grant values = take_from(own_, static_cast<std::uint32_t>(std::clamp<std::uint64_t>(
                                             own_.current.count, 1, codes_.size())));
    if (values.status != Status::ok) return values;
    codes_ready_ = values.count;
    codes_used_ = 0;
    std::uint64_t value = values.value;
#pragma GCC unroll 4
    for (std::uint64_t& code : std::span(codes_).first(values.count))
      code = std::exchange(value, value + values.step);
    permutation_->scramble({codes_.data(), codes_ready_});
  }
  return {Status::ok, 1, cut_codes(1).front(), 1};
}

Grant CounterLane::take(std::uint32_t count, std::uint64_t tenant) noexcept {
  // Ends within the ring's capacity, since nothing is asked meanwhile.
  while (awaited_ > 0) {
    const auto refill = refills.pop();
    if (!refill) break;
    receive(*refill);
  }
  const Grant result = tenant != 0    ? take_for_tenant(count, tenant)
                       : permutation_ ? take_code()
                                      : take_from(own_, count);
  if (tenant == 0)
    shortage.set(static_cast<std::uint64_t>(own_.current.count > 0 ? Status::ok : result.status));
  // With a spare block, or one on its way, the next decision is due only when this one runs out.
  if (!permutation_)
    quick_floor_ = own_.asked || own_.ended || own_.spare.count > 0 ? 0 : own_.low_mark();
  return result;
}

}  // namespace snowgun
