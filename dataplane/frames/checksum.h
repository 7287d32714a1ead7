// The Internet checksum (RFC 1071). Sums stay in the host's byte order, which the one's complement
// sum allows, so a result is stored as it is.
#pragma once

#include <cstdint>

#include "core/base/bytes.h"

namespace snowgun {

// Folding keeps the remainder by 0xFFFF, and testing that takes one multiplication.
constexpr bool is_valid_sum(std::uint64_t sum) noexcept { return sum % 0xFFFF == 0; }

constexpr std::uint64_t add_with_carry(std::uint64_t sum, std::uint64_t word) noexcept {
  sum += word;
  return sum + (sum < word ? 1 : 0);
}

// Adding a number to its own rotation leaves the sum of its halves, carry included, on top.
constexpr std::uint16_t fold(std::uint64_t sum) noexcept {
  const auto half = static_cast<std::uint32_t>((sum + std::rotl(sum, 32)) >> 32);
  return static_cast<std::uint16_t>((half + std::rotl(half, 16)) >> 16);
}

constexpr std::uint16_t checksum_from(std::uint64_t sum) noexcept {
  return static_cast<std::uint16_t>(~fold(sum));
}

std::uint64_t add_short_tail(std::uint64_t sum, ConstBytes tail) noexcept;

[[gnu::always_inline]] inline std::uint64_t add_bytes(std::uint64_t sum,
                                                      ConstBytes bytes) noexcept {
  const std::uint8_t* at = bytes.data();
  for (const std::uint8_t* end = at + bytes.size() / 32 * 32; at != end; at += 32) {
#if defined(__x86_64__)
    // One chain of carries, which compilers do not find: five instructions for twelve.
    asm("addq (%1), %0\n\tadcq 8(%1), %0\n\tadcq 16(%1), %0\n\tadcq 24(%1), %0\n\tadcq $0, %0"
        : "+&r"(sum)
        : "r"(at), "m"(*reinterpret_cast<const std::uint8_t(*)[32]>(at))
        : "cc");
#else
    for (std::size_t word = 0; word < 32; word += 8)
      sum = add_with_carry(sum, load<std::uint64_t>(at + word));
#endif
  }
  if (bytes.size() % 32 != 0) [[unlikely]]
    return add_short_tail(sum, {at, bytes.size() % 32});
  return sum;
}

}  // namespace snowgun
