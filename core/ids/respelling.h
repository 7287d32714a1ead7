// Spellings that databases and programming languages give to ids, turned into ours.
#pragma once

#include <snowgun/id.h>

#include <optional>

namespace snowgun {

struct Respelling {
  Format format;
  std::size_t body_at;  // in the text, after any prefix
  std::string body;     // not yet checked
};

// Knows a number with a type's suffix, such as 5L or 5n; a negative number, as a signed column
// shows the upper half of 64 bits; \x… and X'…'; and base64 with padding, "+" or "/".
std::optional<Respelling> respell(std::string_view text);

}  // namespace snowgun
