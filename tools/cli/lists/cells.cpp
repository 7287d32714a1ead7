#include "tools/cli/lists/cells.h"

#include <algorithm>
#include <array>
#include <vector>

#include "core/base/text.h"
#include "core/ids/recognise.h"

namespace snowgun {
namespace {

constexpr std::size_t longest_code = 12;
// Anything so short may stand among words: "Q3", "02T12".
constexpr std::size_t longest_odd_token = 6;
// A packed date.
constexpr std::size_t longest_written_number = 8;
// No word or number of a title is this long.
constexpr std::size_t shortest_damaged_id = 15;

bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }
bool is_capital(char letter) { return letter >= 'A' && letter <= 'Z'; }
bool is_small(char letter) { return letter >= 'a' && letter <= 'z'; }
bool is_letter(char letter) { return is_capital(letter) || is_small(letter); }
bool is_alphanumeric(char letter) { return is_digit(letter) || is_letter(letter); }
bool is_beyond_ascii(char letter) { return static_cast<std::uint8_t>(letter) >= 0x80; }
bool is_all_digits(std::string_view text) {
  return !text.empty() && std::ranges::all_of(text, is_digit);
}

// Takes the longest start of `text` whose letters all pass.
std::string_view take_while(std::string_view& text, bool (*passes)(char)) {
  const std::string_view taken(text.begin(), std::ranges::find_if_not(text, passes));
  text.remove_prefix(taken.size());
  return taken;
}

// The runs of ASCII letters and digits.
std::vector<std::string_view> tokens_of(std::string_view text) {
  std::vector<std::string_view> tokens;
  while (!text.empty()) {
    const std::string_view token = take_while(text, is_alphanumeric);
    if (token.empty()) text.remove_prefix(1);
    if (!token.empty()) tokens.push_back(token);
  }
  return tokens;
}

// A word is letters, and perhaps a small number. In mixed case it has parts, such as "Order" and
// "No". This counts those that are too short, or have several capitals or no vowel.
std::optional<int> odd_parts_of_word(std::string_view token) {
  std::string_view letters = take_while(token, is_letter);
  if (letters.empty() || (!token.empty() && (!is_all_digits(token) || token.size() > 4)))
    return std::nullopt;
  if (std::ranges::all_of(letters, is_capital) || std::ranges::all_of(letters, is_small)) return 0;
  int odd = 0;
  while (!letters.empty()) {
    const std::string_view capitals = take_while(letters, is_capital);
    const std::string_view rest = take_while(letters, is_small);
    const std::string part = lower(capitals).append(rest);
    const bool has_vowel = part.find_first_of("aeiouy") != std::string::npos;
    odd += capitals.size() > 1 || part.size() < 3 || !has_vowel ? 1 : 0;
  }
  return odd;
}

// A spreadsheet's 2.09715E+17, 209,715,200 or 209715200000151552.0.
bool is_reformatted_number(std::string_view text) {
  if (text.find_first_not_of("0123456789.,eE+") != std::string_view::npos) return false;
  if (const std::size_t plus = text.find('+'); plus != std::string_view::npos)
    return to_unsigned(text.substr(plus + 1)) > 10U &&
           std::ranges::count(text, ',') + std::ranges::count(text, '.') <= 1;
  if (text.ends_with(".0"))
    return text.size() > shortest_damaged_id && is_all_digits(text.substr(0, text.size() - 2));
  const auto groups = split(text, ",");
  return groups.size() > 2 && groups[0].size() <= 3 && std::ranges::all_of(groups, is_all_digits) &&
         std::all_of(groups.begin() + 1, groups.end(),
                     [](std::string_view group) { return group.size() == 3; });
}

bool is_damaged_id(std::string_view text) {
  return is_reformatted_number(text) ||
         (text.size() >= shortest_damaged_id && std::ranges::all_of(text, [](char each) {
            return is_alphanumeric(each) || each == '-' || each == '_';
          }));
}

bool has_long_repeat(std::string_view text) {
  int repeats = 0;
  for (std::size_t i = 1; i < text.size() && repeats < 4; ++i)
    repeats = text[i] == text[i - 1] ? repeats + 1 : 0;
  return repeats == 4;
}

bool looks_like_code(std::string_view text) {
  const std::string_view body = without_prefix(text);
  return body.size() <= longest_code && std::ranges::all_of(body, is_alphanumeric);
}

// "lnk_4fqz0a", whose prefix would make it pass for wording.
bool is_code_with_prefix(std::string_view text) {
  constexpr std::size_t shortest_code = 5;
  const std::string_view body = without_prefix(text);
  return body.size() < text.size() && body.size() >= shortest_code && looks_like_code(text) &&
         !is_all_digits(body) && !is_wording(body);
}

bool is_message(std::string_view text) { return text.find(": ") != std::string_view::npos; }

// As a word of its own, in any letter case: "order_id" and "orderId", but not "paid".
bool ends_in_word(std::string_view text, std::initializer_list<std::string_view> words) {
  return !is_message(text) && std::ranges::any_of(words, [&](std::string_view word) {
    if (text.size() < word.size() || lower(text.substr(text.size() - word.size())) != word)
      return false;
    const std::string_view stem = text.substr(0, text.size() - word.size());
    if (stem.empty() || stem == "_") return true;
    if (!is_alphanumeric(stem.back())) return is_wording(stem);
    return is_small(stem.back()) && is_capital(text[stem.size()]) && is_plain_wording(stem);
  });
}

bool looks_like_run(std::string_view text) {
  const auto parts = split(text, "+*");
  return parts.size() == 3 && std::ranges::all_of(parts, is_all_digits);
}

}  // namespace

std::string_view bare_id(std::string_view text) {
  if (!text.empty() && is_alphanumeric(text.front()) && is_alphanumeric(text.back())) return text;
  // "=" and a lone apostrophe are how spreadsheets keep a long number as text.
  constexpr std::array<std::string_view, 10> wrappers{"\"", "'", "“", "”",    "‘",
                                                      "’",  ",", ";", "\x1A", "`"};
  for (std::size_t before = 0; before != text.size();) {
    before = text.size();
    text = trim(text);
    if (text.starts_with("=\"")) text.remove_prefix(1);
    for (const std::string_view wrapper : wrappers) {
      if (text.starts_with(wrapper)) text.remove_prefix(wrapper.size());
      if (text.ends_with(wrapper)) text.remove_suffix(wrapper.size());
    }
  }
  return text;
}

std::string_view without_prefix(std::string_view text) {
  const std::size_t end = text.rfind('_');
  return end != std::string_view::npos && is_prefix(text.substr(0, end)) ? text.substr(end + 1)
                                                                         : text;
}

bool is_wording(std::string_view text) {
  bool has_word = std::ranges::any_of(text, is_beyond_ascii);
  for (const std::string_view token : tokens_of(text)) {
    const std::optional<int> odd = odd_parts_of_word(token);
    const bool is_short =
        token.size() <= (is_all_digits(token) ? longest_written_number : longest_odd_token);
    const bool is_word = odd && (is_short || *odd <= static_cast<int>(token.size() / 10) + 1);
    if (!is_word && !is_short) return false;
    has_word = has_word || is_word;
  }
  return has_word;
}

bool is_plain_wording(std::string_view text) {
  const auto tokens = tokens_of(text);
  return !tokens.empty() && std::ranges::all_of(tokens, [](std::string_view token) {
    return odd_parts_of_word(token) == 0;
  });
}

bool names_an_id(std::string_view text) {
  if (text.ends_with('s') || text.ends_with('S')) text.remove_suffix(1);
  return text.size() >= 2 && lower(text.substr(text.size() - 2)) == "id" &&
         ends_in_word(text, {"id", "uid", "uuid", "guid", "ulid", "ksuid", "typeid"});
}

bool names_a_key(std::string_view text) {
  return names_an_id(text) ||
         ends_in_word(text, {"no", "nr", "nbr", "num", "number", "key", "code", "ref"});
}

bool is_like_a_name(std::string_view text) {
  constexpr std::size_t most_words = 5;
  constexpr std::array<std::string_view, 7> stand_ins{"null",      "nil", "none", "nan",
                                                      "undefined", "n/a", "error"};
  return is_wording(text) && !is_message(text) && !text.starts_with('#') &&
         tokens_of(text).size() <= most_words && std::ranges::count(stand_ins, lower(text)) == 0;
}

bool is_pronounceable(std::string_view text) {
  const auto vowels = std::ranges::count_if(lower(text), [](char letter) {
    return std::string_view("aeiouy").find(letter) != std::string_view::npos;
  });
  return is_wording(text) && std::ranges::none_of(text, is_digit) &&
         10 * vowels >= 3 * std::ssize(text);
}

bool is_unlike_a_count(std::string_view id) {
  constexpr std::size_t shortest_clear_number = 15;
  return id.size() >= shortest_clear_number || !to_unsigned(id);
}

CellKind kind_of_cell(std::string_view cell) {
  using enum CellKind;
  if (cell.empty()) return empty;
  if (names_an_id(cell)) return wording;
  if (is_code_with_prefix(cell)) return id;
  // The lowest and highest ids are one letter many times over, which no word is.
  if (has_long_repeat(cell) && is_recognised(cell)) return id;
  if (is_wording(cell)) return is_all_digits(without_prefix(cell)) ? numbered_word : wording;
  return is_recognised(cell) || looks_like_code(cell) || looks_like_run(cell) || is_damaged_id(cell)
             ? id
             : other;
}

IdShape::IdShape(std::string_view id) {
  // Base64 has "_" among its digits.
  constexpr std::size_t base64_length = 22;
  std::string_view body = without_prefix(id);
  if (const std::size_t at = id.size() - base64_length;
      id.size() >= base64_length && !is_all_digits(body) &&
      (at == 0 || (id[at - 1] == '_' && is_prefix(id.substr(0, at - 1))))) {
    body = id.substr(at);
  }
  prefix = id.substr(0, id.size() - body.size());
  length = body.size();
  is_number = is_all_digits(body);
}

}  // namespace snowgun
