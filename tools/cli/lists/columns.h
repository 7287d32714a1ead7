// What a cell holds, and which column of a table, or which key of JSON, has the ids.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace snowgun {

inline constexpr std::size_t max_columns = 4096;

// Without the spaces, quotes and commas around it.
std::string_view bare_id(std::string_view text);
// For a code, which has no "_" of its own.
std::string_view without_prefix(std::string_view text);

// An id that has a digit. One without may as well be a word: "Application" is valid base62.
bool is_id(std::string_view cell);
// One that is too long to be a count, a time or a name.
bool is_long_id(std::string_view cell);
// "id", "Order ID", "order_ids", "orderId", "uuid", "key", "code"; but not "paid".
bool names_ids(std::string_view heading);
// Whether two names differ only in letter case, spaces, "_" and "-".
bool is_same_name(std::string_view one, std::string_view other);

struct Column {
  std::string name;     // empty without a heading; in JSON, the keys that lead to it: "user.id"
  std::string example;  // its first value
  bool has_ids = false;
  bool has_long_ids = false;
  bool has_only_codes = true;  // words of one length
  int lead_of_words = 0;       // over the values that are ids

  void see(std::string_view value);
  [[nodiscard]] bool is_mostly_words() const noexcept { return lead_of_words > 0; }
  [[nodiscard]] bool could_hold_ids() const;
};

// The columns that the value of --column could mean: a number from 1, a name, or a path's end.
std::vector<std::size_t> columns_meant(const std::vector<Column>& columns, std::string_view asked);

// The column that was asked for; or else the only one that could hold ids, which it names on
// standard error. Throws ConfigError, which lists the columns.
std::size_t choose_column(const std::vector<Column>& columns,
                          const std::optional<std::string>& asked, const std::string& source);

}  // namespace snowgun
