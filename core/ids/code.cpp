#include "core/ids/code.h"

#include <fmt/core.h>

#include "core/base/text.h"
#include "core/ids/radix.h"

namespace snowgun {

std::uint64_t CodeShape::space() const noexcept {
  std::uint64_t size = 1;
  for (int i = 0; i < length; ++i) size *= radix;
  return size;
}

std::string CodeShape::spell(std::uint64_t number) const {
  return to_digits(IdValue(number).bytes(), radix == 62 ? base62_digits : base32_digits, length);
}

std::uint64_t CodeShape::parse(std::string_view code) const {
  std::array<std::uint8_t, 8> bytes{};
  const std::string why =
      from_digits(code, radix == 62 ? base62_digits : base32_digits, length, bytes);
  if (!why.empty()) throw InvalidId(fmt::format("{} is not a code: {}", quote(code), why));
  return IdValue(bytes).number();
}

}  // namespace snowgun
