// What one cell of a list looks like. A heading can be a valid id ("ApplicantId" is base62, and
// "orderId" a short code), so these tell words from ids by their look, and table_plan.h decides.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace snowgun {

// Whether it has what could separate the cells of a row.
inline bool has_separator(std::string_view text) {
  return text.find_first_of(",;\t|") != std::string_view::npos;
}

// Without the spaces, quotes and commas around it.
std::string_view bare_id(std::string_view text);

// For a code, which has no "_" of its own.
std::string_view without_prefix(std::string_view text);

// Text that a person could have written: at least one word, and otherwise only short numbers.
bool is_wording(std::string_view text);

// Only words, each so regular that few random ids look like it: "Application", "order_key".
bool is_plain_wording(std::string_view text);

// "id", "Order ID", "order_ids", "orderId", "uuid"; but not "paid".
bool names_an_id(std::string_view text);

// What names_an_id() takes, and also "orderNo", "linkKey" and their like.
bool names_a_key(std::string_view text);

// Whether it could head a column: a few words, and neither a message nor a stand-in for a value.
bool is_like_a_name(std::string_view text);

// Wording that has as many vowels as a language does.
bool is_pronounceable(std::string_view text);

// Of an id: whether it is not a number, or is too long for a count or a time.
bool is_unlike_a_count(std::string_view id);

enum class CellKind : std::uint8_t {
  empty,
  wording,
  numbered_word,  // "ord_17" is an id, but "orders_2025" may be a title
  id,             // or what is left of one, such as 2.09715E+17
  other,          // such as a date or a price
};

CellKind kind_of_cell(std::string_view cell);

// What the ids of one list have in common.
struct IdShape {
  explicit IdShape(std::string_view id);

  // Numbers grow, and a code may be all digits by chance.
  [[nodiscard]] bool is_like(const IdShape& other) const noexcept {
    return prefix == other.prefix && (length == other.length || (is_number && other.is_number));
  }

  std::string prefix;
  std::size_t length = 0;
  bool is_number = false;
};

}  // namespace snowgun
