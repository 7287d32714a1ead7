// A bounded queue between one producer and one consumer. Neither ever waits.
#pragma once

#include <atomic>
#include <bit>
#include <optional>
#include <vector>

#include "core/base/check.h"
#include "core/sync/published.h"

namespace snowgun {

template <class T>
class Ring {
 public:
  explicit Ring(std::size_t capacity) : slots_(std::bit_ceil(capacity)) {}

  // For the producer.
  [[nodiscard]] std::size_t room() const noexcept {
    return slots_.size() -
           (pushed_.load(std::memory_order_relaxed) - popped_.load(std::memory_order_acquire));
  }

  [[nodiscard]] std::size_t pushes() const noexcept {
    return pushed_.load(std::memory_order_relaxed);
  }

  // The producer must know that there is room.
  void push(const T& value) noexcept {
    const std::size_t pushed = pushed_.load(std::memory_order_relaxed);
    SNOWGUN_CHECK(pushed - popped_.load(std::memory_order_acquire) < slots_.size());
    slots_[pushed & (slots_.size() - 1)] = value;
    pushed_.store(pushed + 1, std::memory_order_release);  // pairs with the acquire in pop
  }

  std::optional<T> pop() noexcept {
    const std::size_t popped = popped_.load(std::memory_order_relaxed);
    if (popped == pushed_.load(std::memory_order_acquire)) return std::nullopt;
    const T value = slots_[popped & (slots_.size() - 1)];
    popped_.store(popped + 1, std::memory_order_release);  // pairs with the acquire in push
    return value;
  }

 private:
  std::vector<T> slots_;
  alignas(cache_line) std::atomic<std::size_t> pushed_{0};
  alignas(cache_line) std::atomic<std::size_t> popped_{0};
};

}  // namespace snowgun
