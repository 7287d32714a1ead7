#include "core/ids/radix.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/base/text.h"

namespace snowgun {
namespace {

// Long division by Radix^5, which fits 32 bits. A constant divisor becomes a multiplication.
template <std::uint64_t Radix>
void write_digits(std::span<std::uint32_t> words, std::string_view alphabet, std::string& text) {
  constexpr std::uint64_t five_digits = Radix * Radix * Radix * Radix * Radix;
  for (std::size_t left = text.size(); left > 0;) {
    std::uint64_t rest = 0;
    for (std::uint32_t& word : words) {
      rest = rest << 32 | word;
      word = static_cast<std::uint32_t>(rest / five_digits);
      rest %= five_digits;
    }
    for (int i = 0; i < 5 && left > 0; ++i, rest /= Radix) text[--left] = alphabet[rest % Radix];
  }
}

}  // namespace

std::string to_digits(ConstBytes number, std::string_view alphabet, std::size_t length) {
  std::array<std::uint32_t, 5> room{};
  const std::span words(room.data(), number.size() / 4);
  for (std::size_t i = 0; i < words.size(); ++i)
    words[i] = __builtin_bswap32(load<std::uint32_t>(&number[4 * i]));
  std::string text(length, '0');
  (alphabet.size() == 62   ? write_digits<62>
   : alphabet.size() == 32 ? write_digits<32>
                           : write_digits<16>)(words, alphabet, text);
  return text;
}

std::string from_digits(std::string_view text, std::string_view alphabet, std::size_t length,
                        Bytes number) {
  if (text.size() != length)
    return fmt::format("it has {} characters, not {}", text.size(), length);
  std::ranges::fill(number, 0);
  for (const char letter : text) {
    std::size_t carry = alphabet.find(letter);
    if (carry == std::string_view::npos)
      return fmt::format("{} is not among its digits, {}", quote({&letter, 1}), alphabet);
    for (std::size_t i = number.size(); i-- > 0; carry >>= 8) {
      carry += number[i] * alphabet.size();
      number[i] = static_cast<std::uint8_t>(carry);
    }
    if (carry != 0) return fmt::format("it needs more than {} bits", number.size() * 8);
  }
  return "";
}

}  // namespace snowgun
