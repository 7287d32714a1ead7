#include "core/base/crc32c.h"

#include <array>

namespace snowgun {
namespace {

constexpr auto crc_table = [] {
  constexpr std::uint32_t reflected_polynomial = 0x82F63B78;
  std::array<std::uint32_t, 256> table{};
  for (std::uint32_t byte = 0; byte < table.size(); ++byte) {
    std::uint32_t crc = byte;
    for (int bit = 0; bit < 8; ++bit) crc = (crc >> 1) ^ ((crc & 1) * reflected_polynomial);
    table[byte] = crc;
  }
  return table;
}();

}  // namespace

// Code that runs before this is initialised reads false, and gets the same CRC from the table.
const bool has_hardware_crc = []() noexcept {
#if defined(__x86_64__)
  __builtin_cpu_init();
  return static_cast<bool>(__builtin_cpu_supports("sse4.2"));
#else
  return false;
#endif
}();

std::uint32_t crc32c_portable(ConstBytes bytes, std::uint32_t so_far) noexcept {
  std::uint32_t crc = ~so_far;
  for (const std::uint8_t byte : bytes) crc = (crc >> 8) ^ crc_table[(crc ^ byte) & 0xFF];
  return ~crc;
}

std::uint32_t crc32c(std::string_view text, std::uint32_t so_far) noexcept {
  ConstBytes bytes(reinterpret_cast<const std::uint8_t*>(text.data()), text.size());
  std::uint32_t state = ~so_far;
  for (; bytes.size() >= 8; bytes = bytes.subspan(8))
    state = crc32c_step(state, load<std::uint64_t>(bytes.data()));
  return crc32c_portable(bytes, ~state);
}

std::uint32_t crc32c_step_portable(std::uint32_t state, std::uint64_t word,
                                   std::size_t size) noexcept {
  const auto bytes = std::bit_cast<std::array<std::uint8_t, 8>>(word);
  return ~crc32c_portable({bytes.data(), size}, ~state);
}

}  // namespace snowgun
