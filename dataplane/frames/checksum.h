// The Internet checksum (RFC 1071). Sums stay in the host's byte order, which the one's complement
// sum allows, so a result is stored as it is.
#pragma once

#include <cstdint>

#include "core/base/bytes.h"
#include "core/vectors/widths.h"

namespace snowgun {

// A sum stands for its remainder by 0xFFFF. Times this number, which is (2^64 - 1) / 0xFFFF, the
// sum q * 0xFFFF + r becomes q * 2^64 + (r in each 16 bits) - q. So one multiplication folds it.
inline constexpr std::uint64_t each_16_bits = 0x0001'0001'0001'0001;

constexpr bool is_valid_sum(std::uint64_t sum) noexcept {
  return (sum + 1) * each_16_bits <= each_16_bits;
}

constexpr std::uint64_t add_with_carry(std::uint64_t sum, std::uint64_t word) noexcept {
  sum += word;
  return sum + (sum < word ? 1 : 0);
}

// A remainder of 0 gives 0xFFFF, unless the sum is itself 0.
constexpr std::uint16_t fold(std::uint64_t sum) noexcept {
  const Uint128 product = Uint128{sum} * each_16_bits;
  return static_cast<std::uint16_t>(
      (static_cast<std::uint64_t>(product) + static_cast<std::uint64_t>(product >> 64)) >> 48);
}

constexpr std::uint16_t checksum_from(std::uint64_t sum) noexcept {
  return static_cast<std::uint16_t>(~fold(sum));
}

[[gnu::pure]] std::uint64_t add_short_tail(std::uint64_t sum, ConstBytes tail) noexcept;
// For 128 bytes or more.
[[gnu::pure]] std::uint64_t add_in_vectors(std::uint64_t sum, ConstBytes bytes,
                                           Vectors vectors) noexcept;

[[gnu::always_inline]] inline std::uint64_t add_32_bytes(std::uint64_t sum,
                                                         const std::uint8_t* at) noexcept {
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
  return sum;
}

// Quick for whole messages, with or without a trailer.
[[gnu::always_inline]] inline std::uint64_t add_bytes(std::uint64_t sum,
                                                      ConstBytes bytes) noexcept {
  for (; bytes.size() >= 32; bytes = bytes.subspan(32)) sum = add_32_bytes(sum, bytes.data());
  if (bytes.empty()) return sum;
  if (bytes.size() != 16) [[unlikely]]
    return add_short_tail(sum, bytes);
  return add_with_carry(add_with_carry(sum, load<std::uint64_t>(bytes.data())),
                        load<std::uint64_t>(&bytes[8]));
}

// The same, in the way that suits the size.
[[gnu::always_inline]] inline std::uint64_t add_payload(std::uint64_t sum, ConstBytes bytes,
                                                        Vectors vectors) noexcept {
  constexpr std::size_t least_for_vectors = 256;
  if (bytes.size() == 32) [[likely]]
    return add_32_bytes(sum, bytes.data());
  return bytes.size() < least_for_vectors ? add_bytes(sum, bytes)
                                          : add_in_vectors(sum, bytes, vectors);
}

}  // namespace snowgun
