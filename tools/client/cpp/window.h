// A small part of the cache, which threads take from without a lock. All zeroes is an empty one.
#pragma once

#include <snowgun/session.h>

#include <atomic>

#include "tools/client/cpp/session/clocks.h"

namespace snowgun {

// The high half of `turn` is a version, odd while the run is being replaced; the low half numbers
// the takers. It starts again with each version, and a taker that misses goes on to replace the
// run, so it cannot carry over.
class Window {
 public:
  std::optional<std::uint64_t> try_next() noexcept {
    const TimePoint now = coarse_now();
    if (now != offset_read_at_.load(std::memory_order_relaxed)) [[unlikely]] {
      if (offset_.load().has_jumped()) return std::nullopt;
      offset_read_at_.store(now, std::memory_order_relaxed);
    }
    // The run is read before a turn is taken, since a turn that proved useless would be a gap.
    View view = read_view();
    if (now >= view.expiry) [[unlikely]]
      return std::nullopt;
    const std::uint64_t turn = turn_.fetch_add(1, std::memory_order_acq_rel);
    if (turn >> 32 != view.version) [[unlikely]] {
      view = read_view();
      if (turn_.load(std::memory_order_relaxed) >> 32 != turn >> 32) return std::nullopt;
    }
    const auto index = static_cast<std::uint32_t>(turn);
    if (view.version % 2 == 0 && index < view.run.count && now < view.expiry) [[likely]]
      return view.run[index];
    return std::nullopt;
  }

  // The rest are called under the client's lock.
  // `offset` is the one that the run's session last saw.
  void replace(const Run& run, TimePoint expiry, WallOffset offset) noexcept {
    const std::uint64_t version = turn_.load() >> 32;
    turn_.store((version + 1) << 32);
    first_.store(run.first, std::memory_order_release);
    count_.store(run.count, std::memory_order_release);
    step_.store(run.step, std::memory_order_release);
    expiry_.store(expiry - coarse_lag, std::memory_order_release);
    offset_.store(offset, std::memory_order_release);
    turn_.store((version + 2) << 32);
  }

  // Takes what is left, so that a larger request neither skips nor overtakes it.
  std::optional<Run> take_rest(std::uint32_t most) noexcept {
    const auto index = static_cast<std::uint32_t>(turn_.fetch_add(std::min(most, count_.load())));
    const Run run{first_, count_, step_};
    if (index < run.count) return Run{run[index], std::min(most, run.count - index), run.step};
    replace({}, TimePoint{}, offset_);
    return std::nullopt;
  }

  [[nodiscard]] bool has_expired() const noexcept {
    return coarse_now() >= expiry_.load() || offset_.load().has_jumped();
  }
  [[nodiscard]] std::uint32_t left() const noexcept {
    return count_ - std::min(static_cast<std::uint32_t>(turn_.load()), count_.load());
  }

 private:
  struct View {
    std::uint64_t version;
    Run run;
    TimePoint expiry;
  };

  // Whole if the version is even, and is still the same afterwards. Each acquire pairs with a
  // release in replace: whoever sees a new field then sees the new version.
  [[nodiscard]] View read_view() const noexcept {
    return {turn_.load(std::memory_order_acquire) >> 32,
            {first_.load(std::memory_order_acquire), count_.load(std::memory_order_acquire),
             step_.load(std::memory_order_acquire)},
            expiry_.load(std::memory_order_acquire)};
  }

  std::atomic<std::uint64_t> turn_;
  std::atomic<std::uint64_t> first_;
  std::atomic<std::uint32_t> count_;
  std::atomic<std::uint32_t> step_;
  std::atomic<TimePoint> expiry_;
  std::atomic<WallOffset> offset_;
  std::atomic<TimePoint> offset_read_at_;  // once in each tick of the coarse clock
};

}  // namespace snowgun
