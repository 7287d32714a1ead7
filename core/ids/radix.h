// Big-endian numbers of up to 20 bytes, as a fixed count of digits. Every alphabet is in ASCII
// order, so the text sorts as the number does.
#pragma once

#include <snowgun/id.h>

#include "core/base/bytes.h"

namespace snowgun {

inline constexpr std::string_view hex_digits = "0123456789abcdef";
inline constexpr std::string_view base32_digits =
    "0123456789abcdefghjkmnpqrstvwxyz";  // Crockford's
inline constexpr std::string_view base32_capitals = "0123456789ABCDEFGHJKMNPQRSTVWXYZ";
inline constexpr std::string_view base62_digits =
    "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";

// The number's size must be a multiple of 4.
std::string to_digits(ConstBytes number, std::string_view alphabet, std::size_t length);

// Returns what is wrong with the text, or nothing if `number` now holds its value. Hexadecimal
// digits may be in either case, and those of base 32 only small.
std::string from_digits(std::string_view text, std::string_view alphabet, std::size_t length,
                        Bytes number);

// Whether the text is a UUID in its usual 36 characters. If so, `bytes` now holds it.
bool from_uuid_text(std::string_view text, std::span<std::uint8_t, 16> bytes) noexcept;

}  // namespace snowgun
