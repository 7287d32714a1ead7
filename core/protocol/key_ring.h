// The keys that a host accepts, each in a slot, and found by the number in a trailer.
#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "core/base/check.h"
#include "core/base/key.h"

namespace snowgun {

inline constexpr std::size_t max_keys = 256;
// A key keeps its slot, and so its count, through reloads. A new key takes an unused slot.
inline constexpr std::size_t key_slots = 2 * max_keys;

using KeySlot = std::uint16_t;
inline constexpr KeySlot no_key = key_slots;

class KeyRing {
 public:
  // The slot must be empty, and the key's number new.
  void put(KeySlot slot, const Key& key) noexcept {
    SNOWGUN_CHECK(slot < key_slots && !keys_[slot] && slot_of(key.number) == no_key);
    keys_[slot] = key;
    index_[place_of(key.number)] = {key.number, slot};
    is_empty_ = false;
  }

  [[nodiscard]] bool empty() const noexcept { return is_empty_; }
  [[nodiscard]] const std::optional<Key>& operator[](KeySlot slot) const noexcept {
    return keys_[slot];
  }
  // A trailer's four zeroes count as part of the number.
  [[nodiscard]] KeySlot slot_of(std::uint64_t number) const noexcept {
    return index_[place_of(number)].slot;
  }

 private:
  static constexpr int index_bits = 10;
  static_assert(key_slots < 1 << index_bits, "a search ends at an empty entry");

  struct Entry {
    std::uint32_t number = 0;
    KeySlot slot = no_key;
  };

  [[nodiscard]] std::size_t place_of(std::uint64_t number) const noexcept {
    std::size_t at = number * 0x9E3779B97F4A7C15 >> (64 - index_bits);
    while (index_[at].number != number && index_[at].slot != no_key)
      [[unlikely]] at = (at + 1) % index_.size();
    return at;
  }

  bool is_empty_ = true;
  std::array<Entry, 1 << index_bits> index_{};
  std::array<std::optional<Key>, key_slots> keys_{};
};

}  // namespace snowgun
