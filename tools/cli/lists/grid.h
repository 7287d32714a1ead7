// The first lines of a list as rows of cells, in the dialect that suits them best.
#pragma once

#include <algorithm>
#include <tuple>

#include "tools/cli/lists/cells.h"
#include "tools/cli/lists/columns.h"
#include "tools/cli/lists/rows.h"

namespace snowgun {

struct NumberedLine {
  std::size_t number;
  std::string text;
};

struct Cell {
  std::string text;
  CellKind kind;

  [[nodiscard]] bool is_id() const {
    return kind == CellKind::id || kind == CellKind::numbered_word;
  }
};

struct SampleRow {
  const NumberedLine* line;
  std::vector<Cell> cells;
  bool is_ruled = false;  // a rule is drawn under it
  bool is_asked = false;  // it has the name given with --column

  [[nodiscard]] bool has(CellKind kind) const {
    return std::ranges::count(cells, kind, &Cell::kind) > 0;
  }
  [[nodiscard]] bool has_id() const { return std::ranges::any_of(cells, &Cell::is_id); }
  [[nodiscard]] bool names_ids() const {
    return std::ranges::any_of(cells, names_a_key, &Cell::text);
  }
  [[nodiscard]] bool is_marked_heading() const { return is_asked || is_ruled || names_ids(); }
  [[nodiscard]] std::size_t filled() const {
    return cells.size() - std::ranges::count(cells, CellKind::empty, &Cell::kind);
  }
};

// The sample as one dialect splits it.
struct Grid {
  Dialect dialect;
  std::vector<SampleRow> rows;
  std::size_t width = 1;
  // The best dialect has the stated column; then the most rows of ids of one width; then a heading.
  std::tuple<bool, std::size_t, bool> merit;
};

// Its rows point into `sample`. The separator is that of a "sep=" line, or empty.
Grid best_grid(const std::vector<NumberedLine>& sample, std::string_view stated_separator,
               const ColumnChoice& choice);

}  // namespace snowgun
