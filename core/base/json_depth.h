// Copying and writing JSON recurse, so its depth is bounded before it is parsed. The parser can
// count it too, but then takes time that grows as the square of an array's length.
#pragma once

#include <string_view>

namespace snowgun {

inline constexpr int max_json_depth = 64;

inline bool is_shallow_json(std::string_view text) noexcept {
  int depth = 0;
  bool in_string = false;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char letter = text[at];
    if (letter == '"') in_string = !in_string;
    if (in_string) {
      at += letter == '\\' ? 1 : 0;
    } else if (letter == ']' || letter == '}') {
      --depth;
    } else if ((letter == '[' || letter == '{') && ++depth > max_json_depth) {
      return false;
    }
  }
  return true;
}

}  // namespace snowgun
