// Splits lines into rows of cells, and passes over rules, row counts and empty rows.
#pragma once

#include <csv.h>

#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace snowgun {

struct Row {
  std::size_t line = 0;
  std::vector<std::string> cells;  // bare
  std::string quoted;              // the lines as written, if they have a quote
  bool is_under_rule = false;
};

// With a drawn table's lines as "|" and "-".
std::string in_ascii_strokes(std::string_view line);

// At every separator, as if quotes meant nothing.
std::vector<std::string> split_plainly(std::string_view line, char separator);

// A quote may hold separators and line ends, as in CSV. But MySQL and PostgreSQL write quotes that
// are only text. So where a quote is not closed as CSV has it, its line is split plainly.
class RowSplitter {
 public:
  // With the separator '\n', a line is one cell. `has_border` is for "| a | b |".
  RowSplitter(char separator, bool has_border, std::function<void(const Row&)> on_row);
  RowSplitter(const RowSplitter&) = delete;
  RowSplitter& operator=(const RowSplitter&) = delete;
  ~RowSplitter() { csv_free(&parser_); }

  void feed(std::size_t number, std::string_view line);
  // Gives up on an open quote.
  void finish();

 private:
  enum class Parsed : std::uint8_t { row, open_quote, malformed };

  Parsed parse(std::string_view line, bool is_first);
  void pass_on();

  char separator_;
  bool has_border_;
  std::function<void(const Row&)> on_row_;
  csv_parser parser_{};
  Row row_;
  Parsed parsed_ = Parsed::row;
};

}  // namespace snowgun
