#include "tools/client/cpp/session/id_cache.h"

namespace snowgun {

void IdCache::set_timeless(std::uint64_t most) noexcept {
  timeless_ = true;
  rate_target_ = least_ = 1;
  most_ = most;
}

void IdCache::expect_block(std::uint32_t count) noexcept {
  if (!timeless_) return;
  const auto [used_before, size, follows_block] = latest_block_;
  const bool same_call = used() == used_before;
  latest_block_ = {used(), count, same_call ? follows_block : used() == used_before + size};
}

// Session::try_next does not come here, so other calls show only in what has been used.
std::uint32_t IdCache::block_size() const noexcept {
  const auto [used_before, size, follows_block] = latest_block_;
  return follows_block && (used() == used_before || used() == used_before + size) ? size : 1;
}

bool IdCache::continues(const Held& earlier, const Held& later) noexcept {
  return earlier.run.count > 0 && earlier.label == later.label &&
         earlier.run[earlier.run.count] == later.run.first &&
         earlier.run.count <= UINT32_MAX - later.run.count;
}

void IdCache::add(const Run& run, Origin origin, TimePoint asked_at) noexcept {
  // The current run and a lent one may both come back to the queue.
  if (size_ + 2 >= queue_.size()) return;
  newest_expiry_ = timeless_ ? TimePoint::max() : asked_at + max_age_;
  stale_ = false;
  queued_ += run.count;
  admitted_ += run.count;
  const Held added{run, {origin, newest_expiry_}};
  if (size_ > 0 && continues(at(size_ - 1), added)) {
    at(size_ - 1).run.count += run.count;
  } else {
    at(size_++) = added;
  }
}

bool IdCache::holds_block(std::uint32_t count) const noexcept {
  Held joined{*current_, current_label_};
  for (std::size_t i = 0; i < size_ && joined.run.count < count; ++i) {
    const Held& next = at(i);
    if (continues(joined, next)) {
      joined.run.count += next.run.count;
    } else {
      joined = next;
    }
  }
  return joined.run.count >= count;
}

bool IdCache::advance(std::uint32_t count) noexcept {
  // The block may never come, so nothing is skipped for it yet, unless it would find no room.
  if (count > 1 && has_room() && !holds_block(count)) return false;
  while (current_->count < count && size_ > 0) {
    const Held next = at(0);
    const bool too_old = now_ >= next.label.expiry;
    if (!too_old && !is_trusted(next.label)) break;
    head_ = place_of(1);
    --size_;
    queued_ -= next.run.count;
    if (too_old) {
      admitted_ -= next.run.count;
    } else if (timeless_ && continues({*current_, current_label_}, next)) {
      current_->count += next.run.count;
    } else {
      admitted_ -= current_->count;
      skipped_ += current_->count;
      *current_ = next.run;
      current_label_ = next.label;
    }
  }
  return current_->count >= count;
}

void IdCache::push_front(const Held& held) noexcept {
  if (size_ == queue_.size()) {
    admitted_ -= held.run.count;
    return;
  }
  head_ = place_of(queue_.size() - 1);
  ++size_;
  queued_ += held.run.count;
  at(0) = held;
}

void IdCache::requeue_current() noexcept {
  if (current_->count > 0) push_front({std::exchange(*current_, {}), current_label_});
}

void IdCache::age(TimePoint now) noexcept {
  now_ = now;
  if (now >= usable_until(current_label_)) requeue_current();
  advance(1);
  stale_ = now >= newest_expiry_ - max_age_ / 4;
  if (!grown_queue_.empty() && size_ < spare_runs) {
    move_queue_to(first_queue_);
    grown_queue_ = std::vector<Held>();
  }
}

void IdCache::drop_obsolete() noexcept {
  requeue_current();
  std::size_t kept = 0;
  for (std::size_t i = 0; i < size_; ++i) {
    const Held each = at(i);
    if (freshness_.is_obsolete(each.label.origin)) {
      queued_ -= each.run.count;
      admitted_ -= each.run.count;
    } else {
      at(kept++) = each;
    }
  }
  size_ = kept;
}

void IdCache::clear() noexcept {
  admitted_ -= held();
  *current_ = {};
  size_ = queued_ = 0;
  lent_label_.reset();
}

void IdCache::move_queue_to(std::span<Held> other) noexcept {
  for (std::size_t i = 0; i < size_; ++i) other[i] = at(i);
  queue_ = other;
  head_ = 0;
}

void IdCache::grow() {
  std::vector<Held> larger(2 * queue_.size());
  move_queue_to(larger);
  grown_queue_ = std::move(larger);
}

TimePoint IdCache::lend() noexcept {
  lent_label_ = current_label_;
  return usable_until(current_label_);
}

void IdCache::put_back(const Run& run) noexcept {
  if (run.count == 0 || !lent_label_ || freshness_.is_obsolete(lent_label_->origin)) return;
  requeue_current();
  push_front({run, *lent_label_});
  // They were counted as used when they were lent, perhaps before the last sample.
  used_at_sample_ = std::min(used_at_sample_, used());
}

std::optional<Origin> IdCache::origin_to_check() const noexcept {
  std::optional<Origin> origin;
  TimePoint soonest = TimePoint::max();
  const auto consider = [&](const Label& label) {
    const TimePoint until = freshness_.checked_at(label.origin) + Freshness::longest_unchecked;
    if (until >= std::min(label.expiry, soonest)) return;
    origin = label.origin;
    soonest = until;
  };
  if (current_->count > 0) consider(current_label_);
  if (size_ > 0) consider(queue_[head_].label);
  return origin;
}

TimePoint IdCache::next_change() const noexcept {
  if (held() == 0) return TimePoint::max();
  const Label& first = current_->count > 0 ? current_label_ : queue_[head_].label;
  const TimePoint end = is_trusted(first) ? usable_until(first) : first.expiry;
  return stale_ || timeless_ ? end : std::min(end, newest_expiry_ - max_age_ / 4);
}

// With a half held or skipped, and less than as much again in retries, a process takes at most
// twice what it uses.
std::uint64_t IdCache::target() const noexcept {
  if (!timeless_) return rate_target_;
  const std::uint64_t allowed = used() / 2 - std::min(skipped_, used() / 2);
  const std::uint64_t wanted = std::max<std::uint64_t>(rate_target_, block_size());
  return in_whole_blocks(std::max(std::min(wanted, allowed), least_));
}

// A short burst says little of the rate, so it raises the target at most eightfold, and only a
// longer sample can lower it.
void IdCache::retarget(Nanos cushion, TimePoint now) noexcept {
  const Nanos elapsed = std::max<Nanos>(now - sampled_at_, 1us);
  const std::uint64_t lately = used() - used_at_sample_;
  if (lately < rate_target_ / 4 && elapsed < cushion / 4) return;
  const double wanted = static_cast<double>(lately) * to_seconds(cushion) / to_seconds(elapsed);
  const auto before = static_cast<double>(rate_target_);
  rate_target_ = std::clamp(static_cast<std::uint64_t>(std::clamp(wanted, before / 2, before * 8)),
                            least_, most_);
  used_at_sample_ += lately;
  sampled_at_ = now;
}

}  // namespace snowgun
