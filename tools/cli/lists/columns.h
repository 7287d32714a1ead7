// Which column of a table, or which key of JSON, has the ids.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace snowgun {

inline constexpr const char* column_help =
    "The column of a table or CSV, or the key of JSON, that has the ids";

struct Column {
  std::string name;     // empty without a heading; in JSON, the keys that lead to it: "user.id"
  std::string example;  // its first value
  bool holds_ids = false;
  bool holds_clear_ids = false;  // and not only numbers that could as well be counts or times

  // Takes note of one of its values.
  void sample(std::string_view value, bool is_id);
  [[nodiscard]] bool is_candidate() const;
};

// The value of --column: a number from 1, or a name in any letter case.
class ColumnChoice {
 public:
  ColumnChoice() = default;
  // Throws ConfigError for 0, or for nothing at all.
  explicit ColumnChoice(const std::optional<std::string>& flag);

  [[nodiscard]] bool is_stated() const noexcept { return number_ > 0 || !name_.empty(); }
  [[nodiscard]] std::size_t number() const noexcept { return number_; }
  [[nodiscard]] bool is_named(std::string_view name) const;
  // Whether the name is the end of a path of keys: "id" of "user.id".
  [[nodiscard]] bool ends(std::string_view path) const;

  // The index of the stated column, or else of the only one that could hold ids. Throws
  // ConfigError, which lists the columns.
  [[nodiscard]] std::size_t among(const std::vector<Column>& columns,
                                  const std::string& source) const;

 private:
  std::size_t number_ = 0;
  std::string name_;
};

}  // namespace snowgun
