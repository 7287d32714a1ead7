#include "tools/cli/lists/column_numbers.h"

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

// Whether most of the ids under the first row pass.
bool is_mostly(const Grid& grid, std::size_t column, bool (*passes)(std::string_view)) {
  int lead = 0;
  for (auto row = grid.rows.begin() + 1; row != grid.rows.end(); ++row) {
    if (column < row->cells.size() && row->cells[column].is_id())
      lead += passes(row->cells[column].text) ? 1 : -1;
  }
  return lead > 0;
}

bool is_not_decimal(std::string_view id) {
  return !is_recognised(id) || recognise(id).front().format != Format::decimal;
}

}  // namespace

ColumnNumbers column_numbers_in(const Grid& grid) {
  using enum ColumnNumbers;
  if (grid.rows.size() < 2 || grid.rows.front().cells.size() != grid.width) return none;
  const auto first = first_numbered(grid.rows.front());
  if (!first) return none;
  if (grid.width == 1) {
    if (is_mostly(grid, 0, is_not_decimal)) return heading;
    // `bounds` prints 0 and one more id.
    return grid.rows.size() > 2 && is_mostly(grid, 0, is_unlike_a_count) ? perhaps : none;
  }
  for (std::size_t column = *first; column < grid.width; ++column) {
    if (is_mostly(grid, column, is_unlike_a_count)) return heading;
  }
  return none;
}

}  // namespace snowgun
