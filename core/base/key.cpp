#include "core/base/key.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sodium.h>

#include "core/base/errors.h"
#include "core/base/text.h"

namespace snowgun {

Key Key::parse(std::string_view text) {
  const auto words = split(text, " \t\r\n");
  const auto number = words.size() == 2 ? to_unsigned(words[0]) : std::nullopt;
  Key key;
  if (!number || *number > UINT32_MAX || words[1].size() != 2 * key.secret.size() ||
      sodium_hex2bin(key.secret.data(), key.secret.size(), words[1].data(), words[1].size(),
                     nullptr, nullptr, nullptr) != 0) {
    throw ConfigError(
        "a key is one line: its number, a space and 32 hexadecimal digits; "
        "make one with `snowgun keygen`");
  }
  key.number = static_cast<std::uint32_t>(*number);
  return key;
}

std::string Key::text() const { return fmt::format("{} {:02x}", number, fmt::join(secret, "")); }

}  // namespace snowgun
