// A numbered secret, as `snowgun keygen` prints it.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

namespace snowgun {

struct Key {
  std::uint32_t number = 0;
  std::array<std::uint8_t, 16> secret{};

  // Reads "NUMBER HEX". Throws ConfigError, which never quotes the text.
  static Key parse(std::string_view text);
  [[nodiscard]] std::string text() const;

  bool operator==(const Key&) const = default;
};

}  // namespace snowgun
