#include "control/config/toml_text.h"

#include <fmt/core.h>

#include <algorithm>

namespace snowgun {
namespace {

bool is_ascii(char byte) { return static_cast<unsigned char>(byte) < 0x80; }

// The last character of the string that opens at `start`. One that is never closed is an error for
// the parser, which then reads no further.
std::size_t end_of_string(std::string_view text, std::size_t start) {
  const char quote = text[start];
  const std::string triple(3, quote);
  const bool is_long = text.substr(start).starts_with(triple);
  for (std::size_t at = start + (is_long ? 3 : 1); at < text.size(); ++at) {
    if (text[at] == '\\' && quote == '"') {
      ++at;
    } else if (!is_long && text[at] == quote) {
      return at;
    } else if (is_long && text.substr(at).starts_with(triple)) {
      // Two quotes of the text itself may come just before the closing three.
      return std::min({text.find_first_not_of(quote, at), text.size(), at + 5}) - 1;
    }
  }
  return text.size();
}

}  // namespace

std::string with_ascii_comments(std::string text) {
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text[at] == '"' || text[at] == '\'') {
      at = end_of_string(text, at);
    } else if (text[at] == '#') {
      for (; at < text.size() && text[at] != '\n'; ++at) {
        if (!is_ascii(text[at])) text[at] = '?';
      }
    }
  }
  return text;
}

std::optional<TomlExcess> find_toml_excess(std::string_view text) {
  int depth = 0;
  int parts = 1;
  for (std::size_t at = 0; at < text.size(); ++at) {
    switch (text[at]) {
      case '"':
      case '\'': at = end_of_string(text, at); break;
      case '#': at = std::min(text.find('\n', at), text.size()) - 1; break;
      case '.': ++parts; break;
      case '[':
      case '{': ++depth; break;
      case ']':
      case '}': depth = std::max(depth - 1, 0); break;
      case '=':
      case ',':
      case '\n': parts = 1; break;
      default: break;
    }
    if (parts <= max_key_parts && depth <= max_toml_depth) continue;
    return TomlExcess{
        static_cast<std::size_t>(std::ranges::count(text.substr(0, at), '\n')) + 1,
        parts > max_key_parts
            ? fmt::format("a key has more than {} parts; no setting needs so many", max_key_parts)
            : fmt::format("lists and tables are nested more than {} deep; no setting needs that",
                          max_toml_depth)};
  }
  return std::nullopt;
}

}  // namespace snowgun
