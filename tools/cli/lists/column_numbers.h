// pandas heads a column that has no name with its number, from 0. Such a heading is made of valid
// ids, so only the rows under it give it away.
#pragma once

#include "tools/cli/lists/grid.h"

namespace snowgun {

enum class ColumnNumbers : std::uint8_t {
  none,
  perhaps,  // a lone 0 above long decimals, where it may as well be the lowest id
  heading,
};

// What the grid's first row is.
ColumnNumbers column_numbers_in(const Grid& grid);

}  // namespace snowgun
