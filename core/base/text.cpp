#include "core/base/text.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <numeric>
#include <utility>

namespace snowgun {
namespace {

constexpr std::size_t longest_quote = 80;

std::size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<std::size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : from) {
    std::size_t diagonal = row[0]++;
    for (std::size_t i = 0; i < to.size(); ++i) {
      const std::size_t replace = diagonal + (letter == to[i] ? 0 : 1);
      diagonal = std::exchange(row[i + 1], std::min({replace, row[i] + 1, row[i + 1] + 1}));
    }
  }
  return row.back();
}

std::string escaped(std::string_view text, std::uint8_t last_plain) {
  std::string result;
  for (const char letter : text) {
    const auto byte = static_cast<std::uint8_t>(letter);
    if (byte >= ' ' && byte <= last_plain && byte != 0x7F) {
      result += letter;
    } else {
      result += fmt::format("\\x{:02x}", byte);
    }
  }
  return result;
}

}  // namespace

std::string lower(std::string_view text) {
  std::string result(text);
  for (char& letter : result) {
    if (letter >= 'A' && letter <= 'Z') letter = static_cast<char>(letter - 'A' + 'a');
  }
  return result;
}

std::string_view trim(std::string_view text) {
  constexpr std::array<std::string_view, 7> blanks{" ",        "\t",           "\r",          "\n",
                                                   "\xC2\xA0", "\xEF\xBB\xBF", "\xE2\x80\x8B"};
  for (std::size_t before = 0; before != text.size();) {
    before = text.size();
    for (const std::string_view blank : blanks) {
      if (text.starts_with(blank)) text.remove_prefix(blank.size());
      if (text.ends_with(blank)) text.remove_suffix(blank.size());
    }
  }
  return text;
}

std::vector<std::string_view> split(std::string_view text, std::string_view separators) {
  std::vector<std::string_view> pieces;
  while (!text.empty()) {
    const std::size_t end = std::min(text.find_first_of(separators), text.size());
    if (const auto piece = trim(text.substr(0, end)); !piece.empty()) pieces.push_back(piece);
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  return pieces;
}

std::string join(const std::vector<std::string>& pieces, std::string_view separator) {
  std::string result;
  for (const std::string& piece : pieces) {
    if (&piece != pieces.data()) result += separator;
    result += piece;
  }
  return result;
}

std::string format_table(const std::vector<std::vector<std::string>>& rows) {
  std::vector<std::size_t> widths;
  for (const auto& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (std::size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  std::string text;
  for (const auto& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) {
      text += i + 1 < row.size() ? fmt::format("{:{}}  ", row[i], widths[i]) : row[i];
    }
    text += '\n';
  }
  return text;
}

std::string printable(std::string_view text) { return escaped(text, '~'); }

std::string without_controls(std::string_view text) { return escaped(text, UINT8_MAX); }

std::string without_secrets(std::string_view text) {
  std::string result;
  while (!text.empty()) {
    const std::size_t run = std::min(text.find_first_not_of("0123456789abcdefABCDEF"), text.size());
    result += run >= 32 ? "[left out, since it may be a key]"
                        : text.substr(0, std::max<std::size_t>(run, 1));
    text.remove_prefix(std::max<std::size_t>(run, 1));
  }
  return result;
}

std::string quote(std::string_view text) {
  return fmt::format("\"{}{}\"", printable(text.substr(0, longest_quote)),
                     text.size() > longest_quote ? "..." : "");
}

std::optional<std::uint64_t> to_unsigned(std::string_view text, int base) {
  std::uint64_t value = 0;
  const char* end = text.data() + text.size();
  const auto [rest, error] = std::from_chars(text.data(), end, value, base);
  if (error != std::errc{} || rest != end) return std::nullopt;
  return value;
}

std::string nearest(std::string_view word, const std::vector<std::string>& candidates) {
  const std::string plain = lower(word.substr(0, longest_quote));
  const auto best = std::ranges::min_element(
      candidates, {}, [&](const std::string& each) { return edit_distance(plain, each); });
  return best == candidates.end() ? "" : *best;
}

}  // namespace snowgun
