// The few operations that the compiler's vectors lack, or that GCC would do a number at a time
// unless it is told the processor.
#pragma once

#if defined(__x86_64__)
// GCC 12 takes the unused operands inside its own intrinsics for mistakes (GCC bug 105593).
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wuninitialized"
#if !defined(__clang__)
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif
#include <immintrin.h>
#pragma GCC diagnostic pop
#endif

#include <cstring>

#include "core/vectors/widths.h"

namespace snowgun {

using Addresses = std::uint8_t* const*;

// For any processor.
template <std::size_t width>
struct Instructions {
  using Numbers = Register<std::uint32_t, width>;
  using Truths = Numbers;  // all ones, or 0

  static void repeat(Numbers& to, std::uint32_t number) noexcept { to = Numbers{} + number; }
  static void equal(Truths& to, const Numbers& a, const Numbers& b) noexcept {
    to = a == b ? ~Truths{} : Truths{};
  }
  static void less(Truths& to, const Numbers& a, const Numbers& b) noexcept {
    to = a < b ? ~Truths{} : Truths{};
  }
  static void choose(Numbers& to, const Truths& truths, const Numbers& yes,
                     const Numbers& no) noexcept {
    to = (yes & truths) | (no & ~truths);
  }
  static void either(Truths& to, const Truths& a, const Truths& b) noexcept { to = a | b; }
  // The first number's is the lowest.
  static std::uint32_t bits_of(const Truths& truths) noexcept {
    if constexpr (width == 1) {
      return truths & 1;
    } else {
      const Numbers bits = truths & Numbers{1, 2, 4, 8};
      return bits[0] + bits[1] + bits[2] + bits[3];
    }
  }
  // A vector's blocks of 16 bytes lie at `offset` from every fourth of the addresses. Of two
  // vectors, the second's blocks follow the first's.
  static void load(Numbers& to, Addresses at, std::ptrdiff_t offset) noexcept {
    std::memcpy(&to, at[0] + offset, sizeof to);
  }
  static void store(const Numbers& from, Addresses at, std::ptrdiff_t offset) noexcept {
    std::memcpy(at[0] + offset, &from, sizeof from);
  }
  static void load(Numbers& first, Numbers& second, Addresses at, std::ptrdiff_t offset) noexcept {
    load(first, at, offset);
    load(second, at, offset + 16);
  }
  static void store(const Numbers& first, const Numbers& second, Addresses at,
                    std::ptrdiff_t offset) noexcept {
    store(first, at, offset);
    store(second, at, offset + 16);
  }
};

#if defined(__x86_64__)
template <>
inline std::uint32_t Instructions<4>::bits_of(const Truths& truths) noexcept {
  return _mm_movemask_ps(reinterpret_cast<__m128>(truths));
}

inline __m128i_u* one_block(std::uint8_t* at) noexcept { return reinterpret_cast<__m128i_u*>(at); }
inline __m256i_u* two_blocks(std::uint8_t* at) noexcept { return reinterpret_cast<__m256i_u*>(at); }

template <>
struct Instructions<8> {
  using Numbers = Register<std::uint32_t, 8>;
  using Truths = Numbers;

  [[gnu::target("avx2")]] static void repeat(Numbers& to, std::uint32_t number) noexcept {
    to = Numbers{} + number;
  }
  [[gnu::target("avx2")]] static void equal(Truths& to, const Numbers& a,
                                            const Numbers& b) noexcept {
    to = reinterpret_cast<Truths>(a == b);
  }
  [[gnu::target("avx2")]] static void less(Truths& to, const Numbers& a,
                                           const Numbers& b) noexcept {
    to = reinterpret_cast<Truths>(a < b);
  }
  [[gnu::target("avx2")]] static void choose(Numbers& to, const Truths& truths, const Numbers& yes,
                                             const Numbers& no) noexcept {
    to = (yes & truths) | (no & ~truths);
  }
  static void either(Truths& to, const Truths& a, const Truths& b) noexcept { to = a | b; }
  [[gnu::target("avx2")]] static std::uint32_t bits_of(const Truths& truths) noexcept {
    return _mm256_movemask_ps(reinterpret_cast<__m256>(truths));
  }
  [[gnu::target("avx2")]] static void load(Numbers& to, Addresses at,
                                           std::ptrdiff_t offset) noexcept {
    to = Numbers(_mm256_loadu2_m128i(one_block(at[4] + offset), one_block(at[0] + offset)));
  }
  [[gnu::target("avx2")]] static void store(const Numbers& from, Addresses at,
                                            std::ptrdiff_t offset) noexcept {
    _mm256_storeu2_m128i(one_block(at[4] + offset), one_block(at[0] + offset), __m256i(from));
  }
  [[gnu::target("avx2")]] static void load(Numbers& first, Numbers& second, Addresses at,
                                           std::ptrdiff_t offset) noexcept {
    load(first, at, offset);
    load(second, at, offset + 16);
  }
  [[gnu::target("avx2")]] static void store(const Numbers& first, const Numbers& second,
                                            Addresses at, std::ptrdiff_t offset) noexcept {
    *two_blocks(at[0] + offset) = _mm256_permute2x128_si256(__m256i(first), __m256i(second), 0x20);
    *two_blocks(at[4] + offset) = _mm256_permute2x128_si256(__m256i(first), __m256i(second), 0x31);
  }
};

template <>
struct Instructions<16> {
  using Numbers = Register<std::uint32_t, 16>;
  using Truths = __mmask16;

  [[gnu::target("avx512f")]] static void repeat(Numbers& to, std::uint32_t number) noexcept {
    to = Numbers{} + number;
  }
  [[gnu::target("avx512f")]] static void equal(Truths& to, const Numbers& a,
                                               const Numbers& b) noexcept {
    to = _mm512_cmpeq_epu32_mask(reinterpret_cast<__m512i>(a), reinterpret_cast<__m512i>(b));
  }
  [[gnu::target("avx512f")]] static void less(Truths& to, const Numbers& a,
                                              const Numbers& b) noexcept {
    to = _mm512_cmplt_epu32_mask(reinterpret_cast<__m512i>(a), reinterpret_cast<__m512i>(b));
  }
  [[gnu::target("avx512f")]] static void choose(Numbers& to, const Truths& truths,
                                                const Numbers& yes, const Numbers& no) noexcept {
    to = reinterpret_cast<Numbers>(_mm512_mask_blend_epi32(truths, reinterpret_cast<__m512i>(no),
                                                           reinterpret_cast<__m512i>(yes)));
  }
  [[gnu::target("avx512f")]] static void either(Truths& to, const Truths& a,
                                                const Truths& b) noexcept {
    to = _kor_mask16(a, b);
  }
  static std::uint32_t bits_of(const Truths& truths) noexcept { return truths; }
  [[gnu::target("avx512f")]] static void load(Numbers& to, Addresses at,
                                              std::ptrdiff_t offset) noexcept {
    __m512i all = _mm512_castsi128_si512(*one_block(at[0] + offset));
    all = _mm512_inserti32x4(all, *one_block(at[4] + offset), 1);
    all = _mm512_inserti32x4(all, *one_block(at[8] + offset), 2);
    to = Numbers(_mm512_inserti32x4(all, *one_block(at[12] + offset), 3));
  }
  [[gnu::target("avx512f")]] static void store(const Numbers& from, Addresses at,
                                               std::ptrdiff_t offset) noexcept {
    *one_block(at[0] + offset) = _mm512_castsi512_si128(__m512i(from));
    *one_block(at[4] + offset) = _mm512_extracti32x4_epi32(__m512i(from), 1);
    *one_block(at[8] + offset) = _mm512_extracti32x4_epi32(__m512i(from), 2);
    *one_block(at[12] + offset) = _mm512_extracti32x4_epi32(__m512i(from), 3);
  }
  [[gnu::target("avx512f")]] static void load(Numbers& first, Numbers& second, Addresses at,
                                              std::ptrdiff_t offset) noexcept {
    const __m512i low = _mm512_inserti64x4(_mm512_castsi256_si512(*two_blocks(at[0] + offset)),
                                           *two_blocks(at[4] + offset), 1);
    const __m512i high = _mm512_inserti64x4(_mm512_castsi256_si512(*two_blocks(at[8] + offset)),
                                            *two_blocks(at[12] + offset), 1);
    first = Numbers(_mm512_shuffle_i32x4(low, high, 0x88));
    second = Numbers(_mm512_shuffle_i32x4(low, high, 0xDD));
  }
  [[gnu::target("avx512f")]] static void store(const Numbers& first, const Numbers& second,
                                               Addresses at, std::ptrdiff_t offset) noexcept {
    const __m512i low =
        __builtin_shufflevector(__m512i(first), __m512i(second), 0, 1, 8, 9, 2, 3, 10, 11);
    const __m512i high =
        __builtin_shufflevector(__m512i(first), __m512i(second), 4, 5, 12, 13, 6, 7, 14, 15);
    *two_blocks(at[0] + offset) = _mm512_castsi512_si256(low);
    *two_blocks(at[4] + offset) = _mm512_extracti64x4_epi64(low, 1);
    *two_blocks(at[8] + offset) = _mm512_castsi512_si256(high);
    *two_blocks(at[12] + offset) = _mm512_extracti64x4_epi64(high, 1);
  }
};
#endif

}  // namespace snowgun
