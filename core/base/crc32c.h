// CRC-32C (Castagnoli): the processor's instruction where there is one, else a table.
#pragma once

#include <concepts>
#include <cstdint>
#include <string_view>

#include "core/base/bytes.h"

namespace snowgun {

extern const bool has_hardware_crc;

// `so_far` is the CRC of the bytes before these.
std::uint32_t crc32c(std::string_view text, std::uint32_t so_far = 0) noexcept;
std::uint32_t crc32c_portable(ConstBytes bytes, std::uint32_t so_far = 0) noexcept;

[[gnu::const]] std::uint32_t crc32c_step_portable(std::uint32_t state, std::uint64_t word,
                                                  std::size_t size) noexcept;

// Takes one word of 4 or 8 bytes into the CRC's state, which is inverted neither before nor after.
template <class Word>
requires std::same_as<Word, std::uint32_t> || std::same_as<Word, std::uint64_t>
[[gnu::always_inline]] inline std::uint32_t crc32c_step(std::uint32_t state, Word word) noexcept {
#if defined(__x86_64__)
  if (has_hardware_crc) [[likely]] {
    // Assembly, not the intrinsic: that would need the whole caller compiled for SSE 4.2.
    if constexpr (sizeof word == 8) {
      asm("crc32q %1, %q0" : "+r"(state) : "rm"(word));
    } else {
      asm("crc32l %1, %0" : "+r"(state) : "rm"(word));
    }
    return state;
  }
#endif
  return crc32c_step_portable(state, word, sizeof word);
}

// The state after any text, and then its CRC.
inline constexpr std::uint32_t crc32c_residue = 0xB798B438;

// Both branches are the same on purpose. Within each the compiler knows the flag, so no step of an
// inlined `work` has to test it.
template <class Work>
void with_crc_chosen(Work work) noexcept {
  if (has_hardware_crc) [[likely]]
    return work();
  work();
}

// The CRC of a message's 28 bytes, given as the words that the codec already holds in registers.
[[gnu::always_inline]] inline std::uint32_t crc32c_of_28(std::uint64_t a, std::uint64_t b,
                                                         std::uint64_t c,
                                                         std::uint32_t d) noexcept {
  return ~crc32c_step(crc32c_step(crc32c_step(crc32c_step(UINT32_MAX, a), b), c), d);
}

}  // namespace snowgun
