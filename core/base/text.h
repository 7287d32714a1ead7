// Small string helpers for reading what people type and showing it back safely.
#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace snowgun {

std::string lower(std::string_view text);

// Strips white space, no-break spaces and byte order marks from both ends.
std::string_view trim(std::string_view text);

// The trimmed, non-empty pieces between any of `separators`.
std::vector<std::string_view> split(std::string_view text, std::string_view separators);

std::string join(const std::vector<std::string>& pieces, std::string_view separator = ", ");
// In order. A template, so that a braced list still means a vector.
template <std::same_as<std::set<std::string>> Set>
std::string join(const Set& pieces, std::string_view separator = ", ") {
  return join({pieces.begin(), pieces.end()}, separator);
}

// Lines of left-aligned columns.
std::string format_table(const std::vector<std::vector<std::string>>& rows);

// With every byte outside printable ASCII written as \xNN, so that it cannot steer a terminal or
// forge a log line.
std::string printable(std::string_view text);

// The same for control characters only, which leaves a path in any language readable.
std::string without_controls(std::string_view text);

// With every run of 32 or more hexadecimal digits left out. A key that was pasted into the wrong
// place would otherwise be quoted in the complaint.
std::string without_secrets(std::string_view text);

// Printable, in double quotes, and cut short if long.
std::string quote(std::string_view text);

// Digits only; nothing if there is anything else, or if the number needs more than 64 bits.
std::optional<std::uint64_t> to_unsigned(std::string_view text, int base = 10);

// The candidate that takes the fewest edits to reach from `word`.
std::string nearest(std::string_view word, const std::vector<std::string>& candidates);

}  // namespace snowgun
