// Reads ids, one a line, as people save them: with a byte order mark, as UTF-16, with any line
// ends, blank lines, spaces, quotes, trailing commas, or a column's heading.
#pragma once

#include <snowgun/id.h>

#include <functional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace snowgun {

inline constexpr std::size_t max_id_line = 1024;

inline constexpr const char* as_help = "Read the ids in this format, instead of recognising it";

// For a code, which has no "_" of its own.
inline std::string_view without_prefix(std::string_view text) {
  const std::size_t end = text.rfind('_');
  return end != std::string_view::npos && is_prefix(text.substr(0, end)) ? text.substr(end + 1)
                                                                         : text;
}

// Throws InvalidId for an id that it cannot use.
using OnId = std::function<void(std::string_view id)>;

// Each returns how many ids were invalid, having reported the place and the reason on standard
// error and gone on. A line of over 1 MiB, or a file that cannot be read, throws Error.
// No files, or "-", is standard input.
std::size_t read_id_files(const std::vector<std::string>& files, const OnId& on_id);
// With no arguments, standard input. With `exact`, spaces and quotes are not taken off an argument.
std::size_t read_id_arguments(const std::vector<std::string>& arguments, const OnId& on_id,
                              bool exact = false);

}  // namespace snowgun
