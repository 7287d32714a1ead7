#include "core/serve/counter_lane.h"

#include "core/base/random.h"
#include "core/serve/issuer.h"

namespace snowgun {
namespace {

constexpr std::size_t asks_with_tenants = 1024;
constexpr std::size_t remembered_strangers = 4096;
constexpr Nanos refill_time = 1ms;

}  // namespace

CounterLane::CounterLane(const CounterSpec& counter, std::uint64_t seed,
                         std::optional<Permutation> permutation)
    : start_(counter.start),
      step_(counter.step),
      capacity_(counter.max_tenants > 0 ? asks_with_tenants : 4),
      room_for_tenants_(counter.max_tenants),
      seed_(seed),
      permutation_(std::move(permutation)),
      asks(capacity_),
      refills(capacity_) {
  if (room_for_tenants_ > 0) {
    tenants_.resize(room_for_tenants_ + room_for_tenants_ / 4 + 1);
    strangers_.resize(remembered_strangers);
  }
  asks.push({});
  own_.asked = true;
  awaited_ = 1;
}

void CounterLane::set_permit(const Permit& permit) noexcept {
  supply_ = permit.status;
  reset(permit.resets);
}

// Tenants' stocks are voided as they are next met, so that this takes no time.
void CounterLane::reset(std::uint32_t resets) noexcept {
  if (resets <= resets_) return;
  resets_ = resets;
  codes_left_ = 0;
  fresh(own_);
}

Stock& CounterLane::fresh(Stock& stock) const noexcept {
  if (stock.resets != resets_)
    stock = {.tenant = stock.tenant, .resets = resets_, .asked = stock.asked};
  return stock;
}

Stock& CounterLane::slot_of(std::uint64_t tenant) noexcept {
  std::size_t slot = scale_below(mix64(tenant ^ seed_), tenants_.size());
  while (tenants_[slot].tenant != tenant && tenants_[slot].tenant != 0)
    slot = slot + 1 == tenants_.size() ? 0 : slot + 1;
  return tenants_[slot];
}

void CounterLane::receive(const Refill& refill) noexcept {
  --awaited_;
  reset(refill.resets);
  Stock& stock = refill.tenant == 0 ? own_ : slot_of(refill.tenant);
  if (stock.tenant != refill.tenant) {
    const bool refused = refill.status == Status::bad_request || room_for_tenants_ == 0;
    strangers_[mix64(refill.tenant ^ seed_) % strangers_.size()] = {refused ? refill.tenant : 0,
                                                                    refused};
    if (refused) return;
    --room_for_tenants_;
    stock.tenant = refill.tenant;
  }
  fresh(stock).asked = false;
  if (refill.resets != resets_) return;
  stock.add(refill.block);
  stock.last_size = refill.block.count;
  stock.last_at = refill.at;
  stock.ended = refill.status != Status::ok;
}

bool CounterLane::ask(const Ask& ask) noexcept {
  // A flood of new tenants must leave room for those in use, and they for the stream's own counter.
  const std::size_t limit = ask.tenant == 0     ? capacity_
                            : ask.last_size > 0 ? capacity_ - 1
                                                : capacity_ / 2;
  if (awaited_ >= limit) return false;
  ++awaited_;
  asks.push(ask);

  return true;
}

Grant CounterLane::wait() const noexcept {
  return supply_ == Status::ok ? busy_for(refill_time) : Grant::refusal(supply_);
}

Grant CounterLane::take_from(Stock& stock, std::uint32_t count) noexcept {
  const bool enough = stock.make_room(count);
  const std::uint64_t position = enough ? stock.cut(count) : 0;
  const bool low = !enough || stock.current.count + stock.spare.count <= stock.low_mark();
  if (low && !stock.asked && !stock.ended)
    stock.asked = ask({stock.tenant, count, stock.last_size, stock.last_at});
  if (enough) return grant(position, count);
  return stock.ended ? Grant::refusal(Status::exhausted) : wait();
}

Grant CounterLane::take_for_tenant(std::uint32_t count, std::uint64_t tenant) noexcept {
  if (tenants_.empty()) return Grant::refusal(Status::bad_request);
  if (Stock& stock = slot_of(tenant); stock.tenant == tenant) return take_from(fresh(stock), count);
  Stranger& stranger = strangers_[mix64(tenant ^ seed_) % strangers_.size()];
  if (room_for_tenants_ == 0 || (stranger.tenant == tenant && stranger.refused))
    return Grant::refusal(Status::bad_request);
  if (stranger.tenant != tenant && ask({tenant, count})) stranger = {tenant};
  return wait();
}

Grant CounterLane::take_code() noexcept {
  if (codes_left_ == 0) {
    own_.make_room(1);
    const Grant values = take_from(own_, static_cast<std::uint32_t>(std::clamp<std::uint64_t>(
                                             own_.current.count, 1, codes_.size())));
    if (values.status != Status::ok) return values;
    codes_left_ = values.count;
    for (std::size_t i = 0; i < codes_left_; ++i) codes_[i] = values.last() - i * step_;
    permutation_->scramble({codes_.data(), codes_left_});
  }
  return cut(1);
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
    reserve_ = own_.asked || own_.ended || own_.spare.count > 0 ? 0 : own_.low_mark();
  return result;
}

}  // namespace snowgun
