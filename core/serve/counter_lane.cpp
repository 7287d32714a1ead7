#include "core/serve/counter_lane.h"

#include "core/serve/issuer.h"

namespace snowgun {
namespace {

constexpr Nanos refill_time = 1ms;

}  // namespace

CounterLane::CounterLane(const CounterSpec& counter, RefillLine line, std::uint64_t seed,
                         std::optional<Permutation> permutation)
    : start_(counter.start),
      step_(counter.step),
      positions_(counter.positions()),
      max_tenants_(static_cast<std::uint32_t>(counter.max_tenants)),
      line_(line),
      seed_(seed),
      permutation_(std::move(permutation)),
      codes_(permutation_ ? permutation_->batch_size() : 0) {
  if (max_tenants_ > 0) tenants();
}

TenantTable& CounterLane::tenants() {
  if (!tenants_) tenants_ = std::make_unique<TenantTable>(seed_);
  return *tenants_;
}

void CounterLane::set_permit(const Permit& permit) noexcept {
  refill_status_ = permit.status;
  if (permit.limits.max_batch > 0) {
    max_tenants_ = permit.limits.max_tenants;
    if (std::exchange(positions_, permit.limits.positions) != positions_) {
      fresh(own_);
      quick_floor_ = never_cut;
    }
  }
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
  if (cache.resets != resets_) cache = {.resets = resets_, .asked = cache.asked};
  if (cache.reserved > positions_) cache.keep_below(positions_);
  return cache;
}

void CounterLane::receive(BlockCache& cache, const Refill& refill) noexcept {
  reset(refill.resets);
  fresh(cache).asked = false;
  if (refill.resets != resets_) return;
  cache.add(refill.block);
  cache.expects_more = refill.has_more;
  cache.last_at = refill.at;
  if (cache.first_at == BootTime{} && cache.used_when_asked > 0) cache.first_at = refill.at;
  fresh(cache);
}

void CounterLane::receive_refills() noexcept {
  if (own_.asked) {
    if (const auto refill = refills.pop()) receive(own_, *refill);
  }
  // Ends within the ring's capacity, since nothing is asked meanwhile.
  for (; tenants_awaited_ > 0; --tenants_awaited_) {
    const auto refill = tenants_->refills.pop();
    if (!refill) break;
    TenantTable::Newcomer& newcomer = tenants_->newcomer(refill->tenant);
    if (newcomer.tenant == refill->tenant) newcomer = {};
    if (BlockCache* cache = tenants_->find(refill->tenant); refill->status == Status::ok) {
      receive(*cache, *refill);
    } else if (cache != nullptr) {
      cache->asked = false;
    } else if (refill->status == Status::bad_request && refill->max_tenants > 0) {
      newcomer = {refill->tenant, refill->max_tenants};
    }
  }
}

// A flood of new tenants must leave room for those in use, and they for the streams' own counters.
bool CounterLane::ask(RefillRequest request) noexcept {
  const std::size_t quarters_left = request.tenant == 0 ? 0 : request.is_first ? 2 : 1;
  if (line_.requests.room() <= quarters_left * RefillLine::ring_size / 4) return false;
  if (request.tenant != 0) {
    if (tenants_awaited_ >= TenantTable::most_awaited / (request.is_first ? 2 : 1)) return false;
    ++tenants_awaited_;
  }
  request.lane = line_.lane;
  line_.requests.push(request);
  return true;
}

Grant CounterLane::wait() const noexcept {
  return refill_status_ == Status::ok ? busy_for(refill_time) : Grant::refusal(refill_status_);
}

Grant CounterLane::take_from(BlockCache& cache, std::uint64_t tenant,
                             std::uint32_t count) noexcept {
  const bool enough = cache.make_room(count);
  const std::uint64_t left = left_for(cache);
  if (!enough && count - cache.latest_count() > left) return Grant::refusal(Status::exhausted);
  const std::uint64_t position = enough ? cache.cut(count) : 0;
  if ((!enough || cache.held() <= cache.low_mark()) && !cache.asked && left > 0) {
    cache.asked = ask({.tenant = tenant,
                       .is_first = false,
                       .refused = !enough,
                       .expects_more = cache.expects_more,
                       .count = count,
                       .held = cache.latest_count(),
                       .used = cache.used(),
                       .lately = cache.used() - cache.used_when_asked,
                       .last_at = cache.last_at,
                       .first_at = cache.first_at});
    if (cache.asked) cache.used_when_asked = cache.used();
  }
  if (!enough) return cache.expects_more ? busy_for(refill_time) : wait();
  if (tenant != 0) tenants_values.add(count);
  return grant(position, count);
}

Grant CounterLane::take_for_tenant(std::uint32_t count, std::uint64_t tenant) noexcept {
  if (max_tenants_ == 0) return Grant::refusal(Status::bad_request);
  const bool is_full = tenants_->size() >= max_tenants_;
  if (BlockCache* cache = tenants_->find(tenant)) return take_from(fresh(*cache), tenant, count);
  TenantTable::Newcomer& newcomer = tenants_->newcomer(tenant);
  const bool is_remembered = newcomer.tenant == tenant;
  if (is_full || (is_remembered && newcomer.refused_under >= max_tenants_))
    return Grant::refusal(Status::bad_request);
  const bool is_awaited = is_remembered && newcomer.refused_under == 0;
  if (!is_awaited && ask({.tenant = tenant, .refused = true, .count = count})) {
    newcomer = {tenant};
    ++newcomers_;
  }
  return wait();
}

Grant CounterLane::take_code() noexcept {
  if (codes_used_ == codes_ready_) {
    own_.make_room(1);
    first_code_ = own_.current.first;
    const Grant values = take_from(own_, 0,
                                   static_cast<std::uint32_t>(std::clamp<std::uint64_t>(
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
  receive_refills();
  const Grant result = tenant != 0    ? take_for_tenant(count, tenant)
                       : permutation_ ? take_code()
                                      : take_from(own_, 0, count);
  if (tenant == 0)
    shortage.set(static_cast<std::uint64_t>(own_.current.count > 0 ? Status::ok : result.status));
  // With a spare block, or one on its way, the next decision is due only when this one runs out.
  if (!permutation_)
    quick_floor_ = own_.asked || left_for(own_) == 0 || own_.spare.count > 0 ? 0 : own_.low_mark();
  return result;
}

void CounterLane::surrender(const Permit& permit,
                            const std::function<void(std::uint64_t, Block)>& take_back) {
  set_permit(permit);
  receive_refills();
  take_back(0, {first_code_ + codes_used_, codes_ready_ - codes_used_});
  codes_used_ = codes_ready_;
  const auto empty = [&](std::uint64_t tenant, BlockCache& cache) {
    fresh(cache);
    take_back(tenant, cache.current);
    take_back(tenant, cache.spare);
    cache.keep_below(0);
  };
  empty(0, own_);
  if (tenants_) tenants_->for_each(empty);
}

}  // namespace snowgun
