// Unaligned loads and stores of integers in a stated byte order.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>

namespace snowgun {

static_assert(std::endian::native == std::endian::little, "only little-endian hosts are supported");

using Bytes = std::span<std::uint8_t>;
using ConstBytes = std::span<const std::uint8_t>;
__extension__ using Uint128 = unsigned __int128;

template <class T>
T load(const std::uint8_t* from) noexcept {
  T value;
  std::memcpy(&value, from, sizeof value);
  return value;
}

template <class T>
void store(std::uint8_t* to, const T& value) noexcept {
  std::memcpy(to, &value, sizeof value);
}

inline std::uint16_t load_be16(const std::uint8_t* from) noexcept {
  return __builtin_bswap16(load<std::uint16_t>(from));
}

inline void store_be16(std::uint8_t* to, std::uint16_t value) noexcept {
  store(to, __builtin_bswap16(value));
}

}  // namespace snowgun
