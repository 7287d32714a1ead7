// Splits lines into rows of cells, and passes over rules, row counts and blank lines.
#pragma once

#include <csv.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace snowgun {

inline constexpr std::size_t max_columns = 4096;

struct Dialect {
  enum class Kind : std::uint8_t {
    list,      // a line is one cell
    bordered,  // | a | b |
    barred,    // a | b
    csv,       // a cell in quotes may hold separators and line ends
  };
  Kind kind = Kind::list;
  char separator = ',';
};

enum class LineKind : std::uint8_t { nothing, rule, row };

// Of a line that is not inside quotes.
LineKind kind_of_line(std::string_view line);

class RowSplitter {
 public:
  explicit RowSplitter(Dialect dialect);
  RowSplitter(const RowSplitter&) = delete;
  RowSplitter& operator=(const RowSplitter&) = delete;
  ~RowSplitter() { csv_free(&parser_); }

  // Says "row" for the line that ends one.
  LineKind feed(std::string_view line);

  // As they are written, but without CSV's quotes. They last until the next line is fed. A row that
  // is too wide is cut at max_columns + 1.
  [[nodiscard]] const std::vector<std::string_view>& cells() const noexcept { return cells_; }

  // How much of a row has been read whose quotes are still open; otherwise 0.
  [[nodiscard]] std::size_t open_bytes() const noexcept { return open_bytes_; }

 private:
  void split_at_bars(std::string_view line);
  bool split_csv(std::string_view line);

  Dialect dialect_;
  std::vector<std::string_view> cells_;
  csv_parser parser_{};
  std::string text_;               // a CSV row's cells, end to end
  std::vector<std::size_t> ends_;  // of each in text_
  std::size_t open_bytes_ = 0;
};

}  // namespace snowgun
