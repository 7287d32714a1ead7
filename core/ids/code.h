// How a short code is written: a number below radix^length, in exactly `length` characters.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace snowgun {

struct CodeShape {
  std::uint8_t length = 7;
  std::uint8_t radix = 62;  // or 32

  [[nodiscard]] std::uint8_t longest() const noexcept { return radix == 62 ? 10 : 12; }
  // How many codes there are.
  [[nodiscard]] std::uint64_t space() const noexcept;
  [[nodiscard]] std::string spell(std::uint64_t number) const;
  // A code has one spelling. Throws InvalidId for any other.
  [[nodiscard]] std::uint64_t parse(std::string_view code) const;

  bool operator==(const CodeShape&) const = default;
};

}  // namespace snowgun
