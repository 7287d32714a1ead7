// A cache's runs of ids, oldest first, as callers see them. They take from the front with no lock.
//
// Invariant: an id goes to whoever moves `head_` past it, and `head_` only moves forward. A taker
// reads its run first. A place in the ring is reused only once the head has passed it, so if the
// taker then moves the head, what it read was whole.
#pragma once

#include <forward_list>

#include "tools/client/cpp/cache/origins.h"

namespace snowgun {

struct Held {
  Run run;
  OriginId origin = 0;
  TimePoint expiry = never;  // of Snowflake ids
  std::uint64_t before = 0;  // how many ids the window had been given before these
};

// Cuts the first `most` ids off `rest`.
inline Run cut_from(Run& rest, std::uint32_t most) noexcept {
  const Run run{rest.first, std::min(most, rest.count), rest.step};
  rest = {run[run.count], rest.count - run.count, run.step};
  return run;
}

class Window {
 public:
  static constexpr std::uint32_t longest_run = INT32_MAX;

  Window(const Origins& origins, bool ordered) noexcept : origins_(origins), ordered_(ordered) {}
  Window(const Window&) = delete;
  Window& operator=(const Window&) = delete;
  ~Window() { delete[] lanes_.load(); }

  // These four are for any thread, at any time.
  [[nodiscard]] TimePoint usable_until(OriginId origin, TimePoint expiry) const noexcept {
    return std::min(expiry, origins_.trusted_until(origin));
  }
  // Up to `most` ids, if the next is above `after`. Sets `rings` if the engine wants to hear of it.
  Run take(std::uint32_t most, std::optional<Id> after, TimePoint now, bool& rings) noexcept;
  [[nodiscard]] bool has_ids_in_lane() const noexcept;
  // For a thread that goes on to take ids from the engine, which must not fall behind its own.
  void drop_lane() noexcept;

  // The rest are for the engine.
  // Lets each busy thread keep a few ids to itself, so that threads do not slow each other.
  void open_lanes() noexcept;
  // Ids that went into lanes, and that no call has had.
  [[nodiscard]] std::uint64_t left_in_lanes() const noexcept;
  // Only while there are no takers.
  void empty_lanes() noexcept;
  // While it is shut, callers find it empty.
  void set_shut(bool shut) noexcept;
  // A caller rings once this many ids have passed, or when it takes one after that time.
  void ring_at(std::uint64_t passed, TimePoint time) noexcept;

  void reserve(std::size_t runs);
  [[nodiscard]] std::size_t capacity() const noexcept {
    return rings_.empty() ? 0 : rings_.front().size();
  }
  // There must be room.
  void add(const Run& run, OriginId origin, TimePoint expiry) noexcept;
  // Moves the head on to that many ids, unless callers have. Returns by how many it moved it.
  std::uint64_t pass(std::uint64_t ids) noexcept;

  [[nodiscard]] std::uint64_t added() const noexcept { return added_; }
  [[nodiscard]] std::uint64_t passed() const noexcept { return passed_at(head_.load()); }
  [[nodiscard]] std::size_t runs() const noexcept { return tail_ - number_in(head_.load()); }
  // Gives `visit` what is left of each run, until it returns false.
  template <class Visit>
  void scan(Visit&& visit) const noexcept {
    for (std::uint64_t at = head_.load(); number_in(at) != tail_ && visit(read(at));)
      at = start_of(number_in(at) + 1);
  }
  [[nodiscard]] Held newest() const noexcept { return read(start_of(tail_ - 1)); }

 private:
  struct Slot {
    std::atomic<std::uint64_t> first, before;
    std::atomic<std::uint32_t> count, step;
    std::atomic<OriginId> origin;
    std::atomic<TimePoint> expiry;
  };
  using Ring = std::vector<Slot>;  // its size is a power of two
  // One thread's own. Only `left` and `lost` are read by others.
  struct alignas(64) Lane {
    std::uint64_t next;
    std::atomic<std::uint32_t> left;
    std::uint32_t step;
    OriginId origin;
    TimePoint expiry;
    TimePoint tick;
    std::uint32_t taken_in_tick;
    std::atomic<std::uint64_t> lost;
  };

  // The head has a run's number in its high half, and below this bit a place within that run.
  static constexpr std::uint64_t shut_bit = 1U << 31;
  static std::uint32_t number_in(std::uint64_t head) noexcept {
    return static_cast<std::uint32_t>(head >> 32);
  }
  static std::uint64_t start_of(std::uint32_t number) noexcept {
    return std::uint64_t{number} << 32;
  }

  static void write(Ring& ring, std::uint32_t number, const Held& held) noexcept;
  [[nodiscard]] Held read(std::uint64_t head) const noexcept;
  [[nodiscard]] std::uint64_t passed_at(std::uint64_t head) const noexcept {
    return number_in(head) == tail_ ? added_ : read(head).before;
  }
  [[nodiscard]] Lane* own_lane() const noexcept;
  Held take_front(std::uint32_t most, std::optional<Id> after, TimePoint now, bool& rings) noexcept;

  const Origins& origins_;
  bool ordered_;
  std::atomic<Lane*> lanes_ = nullptr;
  std::atomic<const Ring*> ring_ = nullptr;
  std::forward_list<Ring> rings_;  // the newest first; a taker may still be reading any of them
  std::uint64_t added_ = 0;
  std::atomic<std::uint64_t> rings_at_ = UINT64_MAX;
  std::atomic<TimePoint> rings_after_ = never;
  std::atomic<std::uint32_t> tail_ = 0;  // a store to it publishes the slot before, and `ring_`
  std::atomic<std::uint64_t> head_ = 0;
};

}  // namespace snowgun
