// CRC-32C (Castagnoli): the processor's instruction where there is one, else a table.
#pragma once

#include <cstdint>
#include <string_view>

#include "core/base/bytes.h"

namespace snowgun {

extern const bool has_hardware_crc;

// `so_far` is the CRC of the bytes before these.
std::uint32_t crc32c(std::string_view text, std::uint32_t so_far = 0) noexcept;
std::uint32_t crc32c_portable(ConstBytes bytes, std::uint32_t so_far = 0) noexcept;

// Assembly, not the intrinsic: that would need the whole caller compiled for SSE 4.2.
#if defined(__x86_64__)
inline std::uint64_t crc_instruction(std::uint64_t crc, std::uint64_t word) noexcept {
  asm("crc32q %1, %0" : "+r"(crc) : "r"(word));
  return crc;
}
inline std::uint32_t crc_instruction(std::uint32_t crc, std::uint32_t word) noexcept {
  asm("crc32l %1, %0" : "+r"(crc) : "r"(word));
  return crc;
}
#endif

[[gnu::cold, gnu::const]] std::uint32_t crc32c_of_28_portable(std::uint64_t a, std::uint64_t b,
                                                              std::uint64_t c,
                                                              std::uint32_t d) noexcept;

// The CRC of a message's 28 bytes, given as the words that the codec already holds in registers.
inline std::uint32_t crc32c_of_28(std::uint64_t a, std::uint64_t b, std::uint64_t c,
                                  std::uint32_t d) noexcept {
#if defined(__x86_64__)
  if (has_hardware_crc) [[likely]] {
    const std::uint64_t crc =
        crc_instruction(crc_instruction(crc_instruction(std::uint64_t{UINT32_MAX}, a), b), c);
    return ~crc_instruction(static_cast<std::uint32_t>(crc), d);
  }
#endif
  return crc32c_of_28_portable(a, b, c, d);
}

}  // namespace snowgun
