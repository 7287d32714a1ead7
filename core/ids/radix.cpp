#include "core/ids/radix.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "core/base/text.h"

namespace snowgun {
namespace {

using DigitValues = std::array<std::uint8_t, 256>;
constexpr std::uint8_t not_a_digit = 0xFF;

constexpr DigitValues values_of(std::initializer_list<std::string_view> alphabets) {
  DigitValues values{};
  values.fill(not_a_digit);
  for (const std::string_view alphabet : alphabets) {
    for (std::size_t i = 0; i < alphabet.size(); ++i)
      values[static_cast<std::uint8_t>(alphabet[i])] = static_cast<std::uint8_t>(i);
  }
  return values;
}

constexpr DigitValues hex_values = values_of({hex_digits, "0123456789ABCDEF"});
constexpr DigitValues base32_values = values_of({base32_digits});
constexpr DigitValues base62_values = values_of({base62_digits});

// Writes 8 bytes, and returns whether all were digits. Any processor has vectors of this size.
bool from_16_hex_digits(const std::array<std::uint64_t, 2>& text, std::uint8_t* bytes) noexcept {
  using Words = std::uint64_t __attribute__((vector_size(16)));
  using Letters = std::uint8_t __attribute__((vector_size(16)));
  using Pairs = std::uint16_t __attribute__((vector_size(16)));
  using Packed = std::uint8_t __attribute__((vector_size(8)));
  const auto letters = std::bit_cast<Letters>(Words{text[0], text[1]});
  const Letters as_digit = letters - '0';
  const Letters as_letter = (letters | 0x20) - 'a';
  const auto is_digit = std::bit_cast<Letters>(as_digit < 10);
  const auto is_letter = std::bit_cast<Letters>(as_letter < 6);
  const auto pairs = std::bit_cast<Pairs>((as_digit & is_digit) | ((as_letter + 10) & is_letter));
  store(bytes,
        std::bit_cast<std::uint64_t>(__builtin_convertvector(pairs << 4 | pairs >> 8, Packed)));
  const auto valid = std::bit_cast<Words>(is_digit | is_letter);
  return (valid[0] & valid[1]) == UINT64_MAX;
}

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
  const DigitValues& values = alphabet.size() == 62   ? base62_values
                              : alphabet.size() == 32 ? base32_values
                                                      : hex_values;
  std::array<std::uint32_t, 5> room{};
  const std::span words(room.data(), number.size() / 4);
  // Five digits at a time, as in write_digits.
  for (; !text.empty(); text.remove_prefix(std::min<std::size_t>(text.size(), 5))) {
    std::uint64_t carry = 0;
    std::uint64_t scale = 1;
    for (const char& letter : text.substr(0, 5)) {
      const std::uint8_t value = values[static_cast<std::uint8_t>(letter)];
      if (value == not_a_digit)
        return fmt::format("{} is not among its digits, {}", quote({&letter, 1}), alphabet);
      carry = carry * alphabet.size() + value;
      scale *= alphabet.size();
    }
    for (std::size_t i = words.size(); i-- > 0; carry >>= 32) {
      carry += words[i] * scale;
      words[i] = static_cast<std::uint32_t>(carry);
    }
    if (carry != 0) return fmt::format("it needs more than {} bits", number.size() * 8);
  }
  for (std::size_t i = 0; i < words.size(); ++i) store(&number[4 * i], __builtin_bswap32(words[i]));
  return "";
}

bool from_uuid_text(std::string_view text, std::span<std::uint8_t, 16> bytes) noexcept {
  if (text.size() != 36 || text[8] != '-' || text[13] != '-' || text[18] != '-' || text[23] != '-')
    return false;
  const auto* letters = reinterpret_cast<const std::uint8_t*>(text.data());
  const auto two_groups = [&](std::size_t at) {
    return load<std::uint32_t>(letters + at) | std::uint64_t{load<std::uint32_t>(letters + at + 5)}
                                                   << 32;
  };
  return from_16_hex_digits({load<std::uint64_t>(letters), two_groups(9)}, bytes.data()) &&
         from_16_hex_digits({two_groups(19), load<std::uint64_t>(letters + 28)}, &bytes[8]);
}

}  // namespace snowgun
