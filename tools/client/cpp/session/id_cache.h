// The ids that a session holds, oldest first, and how many it should hold.
// Invariant: at the time last given to age(), the current run was neither too old nor unchecked.
#pragma once

#include <snowgun/session.h>

#include <algorithm>
#include <array>
#include <span>
#include <utility>
#include <vector>

#include "core/base/times.h"
#include "tools/client/cpp/checks/freshness.h"

namespace snowgun {

class IdCache {
 public:
  // Kept free for the replies to every request that can be awaited at once. As many again are for
  // holding, unless grow() is called.
  static constexpr std::size_t spare_runs = 512;

  // `current` is the run being handed out. It lives apart, for the sake of Session::try_next.
  IdCache(Run& current, Nanos max_age, const Freshness& freshness) noexcept
      : current_(&current), max_age_(max_age), freshness_(freshness) {
    current = {};
  }
  IdCache(const IdCache&) = delete;
  IdCache& operator=(const IdCache&) = delete;

  // Ids with no time keep for ever, and unused ones are a visible gap. So the target is then at
  // most half of what has been used, less what blocks have skipped.
  void set_timeless(std::uint64_t most) noexcept;
  // The caller wants a block. While it takes only blocks, the target is a whole number of them.
  void expect_block(std::uint32_t count) noexcept;

  void add(const Run& run, Origin origin, TimePoint asked_at) noexcept;
  // Moves on to a run that has `count` ids, if one is held. Shorter runs before it become a gap,
  // since handing them out later would make a counter go back.
  bool advance(std::uint32_t count) noexcept;
  // Drops what is too old, and holds back what awaits a check.
  void age(TimePoint now) noexcept;
  void drop_obsolete() noexcept;
  // What has been lent will not be taken back either.
  void clear() noexcept;
  // Doubles the number of runs that fit, until age() finds them gone. Nothing else here allocates,
  // since a PollingClient may not.
  void grow();
  // Sizes the target to last for `cushion` at the rate of use.
  void retarget(Nanos cushion, TimePoint now) noexcept;

  // Notes that ids of the current run are leaving to be held elsewhere. Returns until when they may
  // be handed out there.
  TimePoint lend() noexcept;
  // What is left of those. They are the next to be handed out.
  void put_back(const Run& run) noexcept;

  // Whether the current run has `count` ids that may still be handed out then.
  [[nodiscard]] bool can_give(std::uint32_t count, TimePoint at) const noexcept {
    return current_->count >= count && at < usable_until(current_label_);
  }
  [[nodiscard]] bool is_timeless() const noexcept { return timeless_; }
  [[nodiscard]] bool is_low() const noexcept {
    return fresh() * 4 < target() * 3 && shortfall() > 0 && has_room();
  }
  [[nodiscard]] std::uint64_t shortfall() const noexcept {
    return in_whole_blocks(target() - std::min(fresh(), target()));
  }
  [[nodiscard]] std::uint64_t target() const noexcept;
  [[nodiscard]] std::uint64_t in_whole_blocks(std::uint64_t count) const noexcept {
    return count - count % block_size();
  }
  [[nodiscard]] std::uint64_t held() const noexcept { return current_->count + queued_; }
  [[nodiscard]] std::uint64_t used() const noexcept { return admitted_ - held(); }
  [[nodiscard]] bool has_room() const noexcept { return size_ + spare_runs < queue_.size(); }
  // Whether the next run awaits a check.
  [[nodiscard]] bool is_held_back() const noexcept {
    return size_ > 0 && !is_trusted(queue_[head_].label);
  }
  // Of the current run or the next, whichever will first need a check before it is too old.
  [[nodiscard]] std::optional<Origin> origin_to_check() const noexcept;
  // When age() next has something to do.
  [[nodiscard]] TimePoint next_change() const noexcept;

 private:
  struct Label {
    Origin origin;
    TimePoint expiry = TimePoint::max();
    bool operator==(const Label&) const = default;
  };
  struct Held {
    Run run;
    Label label;
  };
  struct Block {
    std::uint64_t used_before = 0;
    std::uint32_t size = 1;
    bool follows_block = true;
  };

  // 1 unless the caller is taking one block after another.
  [[nodiscard]] std::uint32_t block_size() const noexcept;
  // Ids in the last quarter of their life do not count, so that their successors arrive in time.
  [[nodiscard]] std::uint64_t fresh() const noexcept { return stale_ ? 0 : held(); }
  [[nodiscard]] bool is_trusted(const Label& label) const noexcept {
    return now_ < freshness_.trusted_until(label.origin);
  }
  [[nodiscard]] TimePoint usable_until(const Label& label) const noexcept {
    return std::min(label.expiry, freshness_.trusted_until(label.origin));
  }
  [[nodiscard]] static bool continues(const Held& earlier, const Held& later) noexcept;
  [[nodiscard]] bool holds_block(std::uint32_t count) const noexcept;
  [[nodiscard]] std::size_t place_of(std::size_t i) const noexcept {
    return (head_ + i) & (queue_.size() - 1);
  }
  [[nodiscard]] Held& at(std::size_t i) const noexcept { return queue_[place_of(i)]; }
  void move_queue_to(std::span<Held> other) noexcept;
  void push_front(const Held& held) noexcept;
  void requeue_current() noexcept;

  Run* current_;
  Label current_label_;
  std::optional<Label> lent_label_;
  Nanos max_age_;
  const Freshness& freshness_;
  TimePoint now_;
  bool timeless_ = false;
  std::array<Held, 2 * spare_runs> first_queue_{};
  std::vector<Held> grown_queue_;
  std::span<Held> queue_ = first_queue_;  // a ring, whose size is a power of two
  std::size_t head_ = 0;
  std::size_t size_ = 0;
  std::uint64_t queued_ = 0;
  TimePoint newest_expiry_ = TimePoint::max();
  bool stale_ = false;

  std::uint64_t least_ = 64;
  std::uint64_t most_ = 1 << 24;
  std::uint64_t rate_target_ = least_;  // what the rate of use alone calls for
  Block latest_block_;
  std::uint64_t skipped_ = 0;   // to reach a block
  std::uint64_t admitted_ = 0;  // all that were added, less those that were dropped
  std::uint64_t used_at_sample_ = 0;
  TimePoint sampled_at_;
};

}  // namespace snowgun
