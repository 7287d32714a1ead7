#include "tools/client/cpp/id_cache.h"

namespace snowgun {

void IdCache::set_timeless(std::uint64_t most) noexcept {
  timeless_ = true;
  target_ = least_ = 1;
  most_ = most;
}

void IdCache::add(const Run& run, TimePoint asked_at) noexcept {
  if (size_ == max_runs) return;
  newest_expiry_ = timeless_ ? TimePoint::max() : asked_at + max_age_;
  stale_ = false;
  queued_ += run.count;
  admitted_ += run.count;
  Held* last = size_ > 0 ? &at(size_ - 1) : nullptr;
  if (last != nullptr && last->expiry == newest_expiry_ &&
      last->run[last->run.count] == run.first && last->run.count <= UINT32_MAX - run.count) {
    last->run.count += run.count;
  } else {
    at(size_++) = {run, newest_expiry_};
  }
}

bool IdCache::advance(std::uint32_t count) noexcept {
  while (current_->count < count && size_ > 0) {
    const Held next = at(0);
    head_ = (head_ + 1) % max_runs;
    --size_;
    queued_ -= next.run.count;
    if (timeless_ && current_->count > 0 && (*current_)[current_->count] == next.run.first &&
        current_->count <= UINT32_MAX - next.run.count) {
      current_->count += next.run.count;
    } else {
      admitted_ -= current_->count;
      *current_ = next.run;
    }
    current_expiry_ = next.expiry;
  }
  return current_->count >= count;
}

void IdCache::age(TimePoint now) noexcept {
  while (advance(1) && now >= current_expiry_) admitted_ -= std::exchange(current_->count, 0);
  stale_ = now >= newest_expiry_ - max_age_ / 4;
}

TimePoint IdCache::next_change() const noexcept {
  if (held() == 0 || timeless_) return TimePoint::max();
  const TimePoint first_expiry = current_->count > 0 ? current_expiry_ : queue_[head_].expiry;
  return stale_ ? first_expiry : std::min(first_expiry, newest_expiry_ - max_age_ / 4);
}

// The target is what would be used in a quarter of `max_age`. A short burst says little of the
// rate, so it raises the target at most eightfold, and only a longer look can lower it.
void IdCache::retarget(TimePoint now) noexcept {
  const Nanos horizon = std::min<Nanos>(max_age_ / 4, 250ms);
  const Nanos elapsed = std::max<Nanos>(now - sampled_at_, 1us);
  const std::uint64_t used = admitted_ - held() - used_at_sample_;
  if (used < target_ / 4 && elapsed < horizon / 4) return;
  const double wanted = static_cast<double>(used) * to_seconds(horizon) / to_seconds(elapsed);
  const auto target = static_cast<double>(target_);
  target_ = std::clamp(static_cast<std::uint64_t>(std::clamp(wanted, target / 2, target * 8)),
                       least_, most_);
  used_at_sample_ += used;
  sampled_at_ = now;
}

}  // namespace snowgun
