// pandas heads a column that has no name with its number, from 0. Such a heading is made of valid
// ids, so only the rows under it give it away.
#pragma once

#include "tools/cli/lists/grid.h"

namespace snowgun {

// Whether the grid's first row is such a heading. A lone 0 above decimals is not taken for one,
// since it may as well be the lowest id.
bool starts_with_column_numbers(const Grid& grid);

// Whether the column starts with a digit that could be its number, above ids that are unlike it.
bool may_start_with_its_number(const Grid& grid, std::size_t column);

}  // namespace snowgun
