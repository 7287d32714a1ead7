// Values with one writer and any number of readers, none of whom ever waits.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <cstring>
#include <type_traits>

namespace snowgun {

inline constexpr std::size_t cache_line = 64;

// A statistic. With one writer it needs no locked instruction.
class Tally {
 public:
  void add(std::uint64_t amount = 1) noexcept { set(get() + amount); }
  void set(std::uint64_t value) noexcept { value_.store(value, std::memory_order_relaxed); }
  [[nodiscard]] std::uint64_t get() const noexcept {
    return value_.load(std::memory_order_relaxed);
  }

 private:
  std::atomic<std::uint64_t> value_{0};
};

// A sequence lock: the sequence is odd while the value is being written.
template <class T>
class Published {
  static_assert(std::is_trivially_copyable_v<T>);

 public:
  Published() noexcept { write(T{}); }

  void write(const T& value) noexcept {
    Words words{};
    std::memcpy(words.data(), &value, sizeof value);
    const std::uint64_t before = sequence_.load(std::memory_order_relaxed);
    sequence_.store(before + 1, std::memory_order_relaxed);
    // Each release pairs with the acquire of that word in try_read: a reader that sees a new word
    // also sees the odd sequence.
    for (std::size_t i = 0; i < words.size(); ++i) {
      words_[i].store(words[i], std::memory_order_release);
    }
    sequence_.store(before + 2, std::memory_order_release);
  }

  // Leaves `value` alone and returns false if it is half written.
  bool try_read(T& value) const noexcept {
    const std::uint64_t before = sequence_.load(std::memory_order_acquire);
    Words words;
    for (std::size_t i = 0; i < words.size(); ++i) {
      words[i] = words_[i].load(std::memory_order_acquire);
    }
    if (before % 2 != 0 || sequence_.load(std::memory_order_relaxed) != before) return false;
    std::memcpy(static_cast<void*>(&value), words.data(), sizeof value);
    return true;
  }

  // Differs after each write.
  [[nodiscard]] std::uint64_t sequence() const noexcept {
    return sequence_.load(std::memory_order_acquire);
  }

 private:
  static constexpr std::size_t word_count = (sizeof(T) + 7) / 8;
  using Words = std::array<std::uint64_t, word_count>;

  std::atomic<std::uint64_t> sequence_{0};
  std::array<std::atomic<std::uint64_t>, word_count> words_{};
};

}  // namespace snowgun
