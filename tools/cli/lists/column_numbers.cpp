#include "tools/cli/lists/column_numbers.h"

#include "core/base/text.h"
#include "core/ids/recognise.h"

namespace snowgun {
namespace {

// The first numbered column, if the row is 0, 1, 2 and so on. Those of an index have no heading.
std::optional<std::size_t> first_numbered(const SampleRow& row) {
  const std::size_t first = row.cells.size() - row.filled();
  for (std::size_t i = first; i < row.cells.size(); ++i) {
    if (row.cells[i].text != std::to_string(i - first)) return std::nullopt;
  }
  return first;
}

// A short code may look like a word, though not like a stand-in such as NULL.
bool may_be_id(const Cell& cell) {
  constexpr std::size_t shortest_code = 4;
  return cell.is_id() || (cell.text.size() >= shortest_code && is_like_a_name(cell.text));
}

// Whether most of the ids under the first row pass.
bool is_mostly(const Grid& grid, std::size_t column, bool (*passes)(std::string_view)) {
  int lead = 0;
  for (auto row = grid.rows.begin() + 1; row != grid.rows.end(); ++row) {
    if (column < row->cells.size() && may_be_id(row->cells[column]))
      lead += passes(row->cells[column].text) ? 1 : -1;
  }
  return lead > 0;
}

bool is_not_decimal(std::string_view id) {
  return !is_recognised(id) || recognise(id).front().format != Format::decimal;
}

}  // namespace

bool starts_with_column_numbers(const Grid& grid) {
  const auto& rows = grid.rows;
  if (rows.size() < 2 || rows.front().cells.size() != grid.width) return false;
  const auto first = first_numbered(rows.front());
  if (!first) return false;
  if (rows[0].is_ruled && !rows[1].is_ruled) return true;
  if (grid.width == 1) return is_mostly(grid, 0, is_not_decimal);
  for (std::size_t column = *first; column < grid.width; ++column) {
    if (is_mostly(grid, column, is_unlike_a_count)) return true;
  }
  return false;
}

bool may_start_with_its_number(const Grid& grid, std::size_t column) {
  // Two rows are too few: `bounds` prints 0 and one more id.
  if (grid.rows.size() < 3 || column >= grid.rows.front().cells.size()) return false;
  const std::string& text = grid.rows.front().cells[column].text;
  return text.size() == 1 && to_unsigned(text) && is_mostly(grid, column, is_unlike_a_count);
}

}  // namespace snowgun
