#include "tools/client/cpp/cache/window.h"

#include <bit>

namespace snowgun {
namespace {

constexpr auto relaxed = std::memory_order_relaxed;
constexpr auto acquire = std::memory_order_acquire;

constexpr int lane_count = 64;
constexpr std::uint32_t most_in_a_lane = 256;

// A thread has the same lane in every window. When it ends, a later thread gets that lane, and the
// ids in it. Further threads have none.
std::atomic<std::uint64_t> lanes_in_use = 0;
thread_local int lane_number = -1;

[[gnu::noinline]] void claim_a_lane() noexcept {
  thread_local const struct Claim {
    Claim() noexcept {
      std::uint64_t used = lanes_in_use;
      do lane_number = std::countr_one(used);
      while (lane_number < lane_count &&
             !lanes_in_use.compare_exchange_weak(used, used | std::uint64_t{1} << lane_number));
    }
    ~Claim() {
      const int number = std::exchange(lane_number, lane_count);
      if (number < lane_count) lanes_in_use &= ~(std::uint64_t{1} << number);
    }
  } claim;
}

}  // namespace

inline Window::Lane* Window::own_lane() const noexcept {
  Lane* const lanes = lanes_.load(acquire);
  if (lanes == nullptr) return nullptr;
  if (lane_number < 0) [[unlikely]]
    claim_a_lane();
  return lane_number < lane_count ? &lanes[lane_number] : nullptr;
}

Held Window::read(std::uint64_t head) const noexcept {
  const Ring& ring = *ring_.load(acquire);
  const Slot& slot = ring[number_in(head) & (ring.size() - 1)];
  const auto gone = static_cast<std::uint32_t>(head % shut_bit);
  Run rest{slot.first.load(relaxed), slot.count.load(relaxed), slot.step.load(relaxed)};
  cut_from(rest, gone);
  return {rest, slot.origin.load(relaxed), slot.expiry.load(relaxed),
          slot.before.load(relaxed) + gone};
}

[[gnu::flatten]] Held Window::take_front(std::uint32_t most, std::optional<Id> after, TimePoint now,
                                         bool& rings) noexcept {
  for (std::uint64_t head = head_.load(acquire);; open_lanes()) {
    if ((head & shut_bit) != 0 || number_in(head) == tail_.load(acquire)) return {};
    Held front = read(head);
    if (now >= usable_until(front.origin, front.expiry) || after >= front.run.first) return {};
    const std::uint64_t next = most < front.run.count ? head + most : start_of(number_in(head) + 1);
    // The release keeps the reading of the slot before its reuse.
    if (!head_.compare_exchange_strong(head, next, std::memory_order_acq_rel)) continue;
    front.run.count = std::min(most, front.run.count);
    rings = front.before + front.run.count >= rings_at_.load(relaxed) ||
            now >= rings_after_.load(relaxed);
    return front;
  }
}

Run Window::take(std::uint32_t most, std::optional<Id> after, TimePoint now, bool& rings) noexcept {
  Lane* const lane = own_lane();
  if (lane == nullptr) return take_front(most, after, now, rings).run;
  Run rest{lane->next, lane->left.load(relaxed), lane->step};
  if (rest.count == 0 || now >= usable_until(lane->origin, lane->expiry) || after >= rest.first)
      [[unlikely]] {
    // Counter values only await their check, and would be a gap.
    if (rest.count > 0 && lane->expiry == never && !origins_.is_obsolete(lane->origin)) return {};
    if (rest.count > 0) drop_lane();
    // What a lane keeps may be lost, so it is a small share of what its thread has just used.
    if (std::exchange(lane->tick, now) != now) lane->taken_in_tick = 0;
    const std::uint32_t share = std::min(lane->taken_in_tick / 16, most_in_a_lane);
    const Held held = take_front(std::max(most, share), after, now, rings);
    rest = held.run;
    lane->step = rest.step;
    lane->origin = held.origin;
    lane->expiry = held.expiry;
    lane->taken_in_tick += rest.count;
  }
  const Run run = cut_from(rest, most);
  lane->next = rest.first;
  lane->left.store(rest.count, relaxed);
  return run;
}

bool Window::has_ids_in_lane() const noexcept {
  const Lane* const lane = own_lane();
  return lane != nullptr && lane->left.load(relaxed) > 0;
}

void Window::drop_lane() noexcept {
  if (Lane* const lane = own_lane()) lane->lost += lane->left.exchange(0);
}

[[gnu::noinline]] void Window::open_lanes() noexcept {
  if (ordered_ || lanes_.load(relaxed) != nullptr) return;
  Lane* none = nullptr;
  Lane* const made = new (std::nothrow) Lane[lane_count]{};
  if (!lanes_.compare_exchange_strong(none, made)) delete[] made;
}

std::uint64_t Window::left_in_lanes() const noexcept {
  const Lane* const lanes = lanes_.load();
  std::uint64_t left = 0;
  for (int i = 0; lanes != nullptr && i < lane_count; ++i) left += lanes[i].left + lanes[i].lost;
  return left;
}

void Window::empty_lanes() noexcept {
  for (int i = 0; lanes_ != nullptr && i < lane_count; ++i)
    lanes_.load()[i].lost = lanes_.load()[i].left = 0;
}

void Window::set_shut(bool shut) noexcept { shut ? head_ |= shut_bit : head_ &= ~shut_bit; }

void Window::ring_at(std::uint64_t passed, TimePoint time) noexcept {
  rings_at_.store(passed, relaxed);
  rings_after_.store(time, relaxed);
}

void Window::write(Ring& ring, std::uint32_t number, const Held& held) noexcept {
  Slot& slot = ring[number & (ring.size() - 1)];
  slot.first.store(held.run.first, relaxed);
  slot.count.store(held.run.count, relaxed);
  slot.step.store(held.run.step, relaxed);
  slot.origin.store(held.origin, relaxed);
  slot.expiry.store(held.expiry, relaxed);
  slot.before.store(held.before, relaxed);
}

void Window::reserve(std::size_t runs) {
  if (runs <= capacity()) return;
  Ring& larger = rings_.emplace_front(std::bit_ceil(std::max<std::size_t>(runs, 2)));
  for (std::uint32_t number = number_in(head_); number != tail_; ++number)
    write(larger, number, read(start_of(number)));
  ring_ = &larger;
}

void Window::add(const Run& run, OriginId origin, TimePoint expiry) noexcept {
  write(rings_.front(), tail_, {run, origin, expiry, added_});
  added_ += run.count;
  ++tail_;
}

std::uint64_t Window::pass(std::uint64_t ids) noexcept {
  std::uint64_t moved = 0;
  for (std::uint64_t head = head_; passed_at(head) < ids; head = head_) {
    const Held front = read(head);
    const std::uint64_t step = std::min<std::uint64_t>(ids - front.before, front.run.count);
    const std::uint64_t next =
        step < front.run.count ? head + step : start_of(number_in(head) + 1) | (head & shut_bit);
    if (head_.compare_exchange_strong(head, next)) moved += step;
  }
  return moved;
}

}  // namespace snowgun
