#include "core/ids/wide_feistel.h"

#include <algorithm>
#include <bit>
#include <cstring>

#if defined(__x86_64__)
#include <cpuid.h>
#include <immintrin.h>
#endif

#include "core/base/check.h"

namespace snowgun {

#if defined(__x86_64__)

namespace {

using Eight = Register<std::uint64_t, 8>;

bool has_vector_aes() noexcept {
  unsigned unused = 0;
  unsigned ecx = 0;
  return __builtin_cpu_supports("aes") &&
         __get_cpuid_count(7, 0, &unused, &unused, &ecx, &unused) != 0 && (ecx & bit_VAES) != 0;
}

// FIPS 197, section 5.2. With the constant left at 0, the instruction's last word is
// RotWord(SubWord(w)) of the key's last word.
[[gnu::target("aes")]] WideFeistel::RoundKeys expand_key(const Key& key) noexcept {
  constexpr std::array<std::uint32_t, 10> constants{1, 2, 4, 8, 16, 32, 64, 128, 0x1B, 0x36};
  std::array<std::uint32_t, 44> words{};
  std::memcpy(words.data(), key.secret.data(), key.secret.size());
  for (std::size_t i = 4; i < words.size(); ++i) {
    std::uint32_t last = words[i - 1];
    if (i % 4 == 0) {
      const __m128i assisted = _mm_aeskeygenassist_si128(_mm_set1_epi32(static_cast<int>(last)), 0);
      last = std::bit_cast<std::array<std::uint32_t, 4>>(assisted)[3] ^ constants[i / 4 - 1];
    }
    words[i] = words[i - 4] ^ last;
  }
  return std::bit_cast<WideFeistel::RoundKeys>(words);
}

// Changes the first `count` numbers, or all if there are fewer. Four go to a vector. Eight vectors
// take no longer than one, since each step of AES waits for the last. Sixteen also fill the pauses
// between Feistel rounds.
template <std::size_t count>
[[gnu::target("avx512f,vaes")]] void run_with_vector_aes(
    const WideFeistel::RoundKeys& round_keys, std::span<std::uint64_t> numbers,
    std::span<const FeistelRound> rounds) noexcept {
  constexpr std::size_t vector_count = count / 4;
  constexpr std::size_t last = std::tuple_size_v<WideFeistel::RoundKeys> - 1;
  Eight keys[last + 1];
#pragma GCC unroll 11
  for (std::size_t i = 0; i <= last; ++i) {
    const Register<std::uint64_t, 2> key{round_keys[i][0], round_keys[i][1]};
    keys[i] = Eight(_mm512_maskz_broadcast_i32x4(0xFFFF, __m128i(key)));
  }
  // A bit for each number. Where there is none, memory is neither read nor written.
  const std::uint64_t present = UINT64_MAX >> (64 - std::min(count, numbers.size()));
  const auto place = [&](std::size_t index) {
    return numbers.data() + std::min(index, numbers.size());
  };
  // A number lies in the first half of its block. Of each eight, the even ones are in one vector
  // and the odd ones in the next.
  Eight values[vector_count];
#pragma GCC unroll 8
  for (std::size_t i = 0; i < vector_count; i += 2) {
    values[i] =
        Eight(_mm512_maskz_loadu_epi64(static_cast<__mmask8>(present >> 4 * i), place(4 * i)));
    values[i + 1] = __builtin_shufflevector(values[i], values[i], 1, 1, 3, 3, 5, 5, 7, 7);
  }

  constexpr Eight first_halves{UINT64_MAX, 0, UINT64_MAX, 0, UINT64_MAX, 0, UINT64_MAX, 0};
  for (const FeistelRound& round : rounds) {
    const Eight kept = first_halves & round.kept;
    const Eight context_and_key = (~first_halves & round.context) ^ keys[0];
    __m512i blocks[vector_count];
#pragma GCC unroll 16
    for (std::size_t i = 0; i < vector_count; ++i)
      blocks[i] = __m512i((values[i] & kept) ^ context_and_key);
#pragma GCC unroll 9
    for (std::size_t step = 1; step < last; ++step) {
#pragma GCC unroll 16
      for (__m512i& block : blocks) block = _mm512_aesenc_epi128(block, __m512i(keys[step]));
    }
#pragma GCC unroll 16
    for (std::size_t i = 0; i < vector_count; ++i)
      values[i] ^= Eight(_mm512_aesenclast_epi128(blocks[i], __m512i(keys[last]))) & round.changed;
  }

#pragma GCC unroll 8
  for (std::size_t i = 0; i < vector_count; i += 2) {
    const Eight eight =
        __builtin_shufflevector(values[i], values[i + 1], 0, 8, 2, 10, 4, 12, 6, 14);
    _mm512_mask_storeu_epi64(place(4 * i), static_cast<__mmask8>(present >> 4 * i), __m512i(eight));
  }
}

}  // namespace

std::optional<WideFeistel> WideFeistel::if_supported(const Key& key, Vectors vectors) noexcept {
  if (vectors != Vectors::avx512 || !has_vector_aes()) return std::nullopt;
  return WideFeistel(expand_key(key));
}

void WideFeistel::run(std::span<std::uint64_t> numbers,
                      std::span<const FeistelRound> rounds) const noexcept {
  constexpr std::size_t many = 64;
  constexpr std::size_t few = 32;
  for (; numbers.size() > few; numbers = numbers.subspan(std::min(many, numbers.size())))
    run_with_vector_aes<many>(keys_, numbers, rounds);
  if (!numbers.empty()) run_with_vector_aes<few>(keys_, numbers, rounds);
}

#else

std::optional<WideFeistel> WideFeistel::if_supported(const Key& /*key*/,
                                                     Vectors /*vectors*/) noexcept {
  return std::nullopt;
}

void WideFeistel::run(std::span<std::uint64_t> /*numbers*/,
                      std::span<const FeistelRound> /*rounds*/) const noexcept {
  SNOWGUN_CHECK(!"none can be made on this processor");
}

#endif

}  // namespace snowgun
