// Works out from the first lines of a list how it is laid out: its dialect, where the title and the
// heading end, and which column has the ids. A line that may hold an id is left to be read, or else
// is named in a note.
#pragma once

#include <optional>
#include <set>

#include "tools/cli/lists/grid.h"

namespace snowgun {

struct TablePlan {
  Dialect dialect;
  std::size_t width = 1;
  std::size_t column = 0;
  std::string heading;            // of that column
  std::set<std::size_t> skipped;  // the numbers of the lines that start a title's or heading's row
  std::set<std::string, std::less<>> doubtful;  // skipped cells that could have been ids
  std::optional<IdShape> shape;                 // of the first id
};

// Whether these lines would do for a list of one id a line, should no more come for now.
bool is_likely_list(const std::vector<NumberedLine>& sample);

// Throws ConfigError if the column is not clear.
TablePlan plan_table(std::vector<NumberedLine> sample, const ColumnChoice& choice,
                     const std::string& source);

}  // namespace snowgun
