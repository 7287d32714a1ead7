// The --server flag, which every client program takes.
#pragma once

#include <cstdlib>
#include <string>
#include <vector>

#include "core/base/text.h"

namespace snowgun {

inline constexpr const char* server_help =
    "A server; may be repeated (default: $SNOWGUN_SERVERS, or 127.0.0.1:7460)";

inline constexpr const char* key_file_help = "The key, for servers that want one";

// A value may itself list several, with commas or spaces between them.
inline std::vector<std::string> server_list(const std::vector<std::string>& flags) {
  const char* variable = secure_getenv("SNOWGUN_SERVERS");
  const std::string text = flags.empty() && variable != nullptr ? variable : join(flags);
  const auto names = split(text, ", ");
  if (names.empty() && flags.empty()) return {"127.0.0.1:7460"};
  return {names.begin(), names.end()};
}

}  // namespace snowgun
