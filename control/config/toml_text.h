// Looks over TOML before it is parsed. The parser recurses once for each part of a key and each
// bracket, and does not bound the parts. So the text is measured first.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace snowgun {

inline constexpr int max_key_parts = 16;
inline constexpr int max_toml_depth = 16;

struct TomlExcess {
  std::size_t line = 0;
  std::string problem;
};

// The first place where the text passes either limit.
std::optional<TomlExcess> find_toml_excess(std::string_view text);

// With "?" for each byte of a comment that is not ASCII. A comment means nothing, so it may be in
// any code page. No other byte changes.
std::string with_ascii_comments(std::string text);

}  // namespace snowgun
