#include "tools/cli/lists/grid.h"

#include <array>
#include <map>

namespace snowgun {
namespace {

// From this length, a random id is seldom a plain word. A short code often is.
constexpr std::size_t shortest_telling_word = 11;

std::vector<SampleRow> split_sample(const std::vector<NumberedLine>& sample, Dialect dialect,
                                    const ColumnChoice& choice) {
  std::vector<SampleRow> rows;
  RowSplitter splitter(dialect);
  const NumberedLine* start = nullptr;
  for (const NumberedLine& line : sample) {
    if (splitter.open_bytes() == 0) start = &line;
    const LineKind kind = splitter.feed(line.text);
    if (kind == LineKind::rule && !rows.empty()) rows.back().is_ruled = true;
    if (kind != LineKind::row) continue;
    SampleRow row{start};
    for (const std::string_view written : splitter.cells()) {
      const std::string_view cell = bare_id(written);
      row.cells.push_back({std::string(cell), kind_of_cell(cell)});
      row.is_asked = row.is_asked || choice.is_named(cell);
    }
    if (row.filled() > 0) rows.push_back(std::move(row));
  }
  return rows;
}

Grid grid_of(const std::vector<NumberedLine>& sample, Dialect dialect, const ColumnChoice& choice) {
  Grid grid{dialect, split_sample(sample, dialect, choice)};
  const auto is_split = [&](const SampleRow& row) {
    if (dialect.kind == Dialect::Kind::list)
      return row.has_id() || !has_separator(row.cells[0].text);
    return row.cells.size() > 1 || (dialect.kind == Dialect::Kind::bordered &&
                                    row.cells[0].text != bare_id(row.line->text));
  };
  auto& [has_column, most_votes, has_heading] = grid.merit;
  std::map<std::size_t, std::size_t> votes;  // by width
  const SampleRow* above = nullptr;
  for (const SampleRow& row : grid.rows) {
    const std::size_t width = row.cells.size();
    if (is_split(row)) {
      has_column = has_column || row.is_asked || (choice.number() > 0 && choice.number() <= width);
      has_heading = has_heading || row.is_marked_heading();
      if (row.has_id()) votes[width] += above != nullptr && above->cells.size() == width ? 2 : 1;
      if (votes[width] >= most_votes)
        std::tie(grid.width, most_votes) = std::pair(width, votes[width]);
    }
    above = is_split(row) ? &row : nullptr;
  }
  return grid;
}

// A cell that is an id or a word, in a row that is not plainly a heading.
struct Suspect {
  Cell* cell;
  IdShape shape;
  CellKind kind;  // as it was by its own look
};

// Some ids look like words by chance. They give themselves away by having the others' shape.
bool is_id_by_its_company(const Suspect& word, const std::vector<Suspect>& column) {
  bool has_id = false;
  bool has_number = false;
  bool has_word = false;
  bool has_initial = false;
  for (const Suspect& other : column) {
    if (&other == &word || !other.shape.is_like(word.shape)) continue;
    const bool is_word = other.kind == CellKind::wording;
    (is_word                                         ? has_word
     : other.shape.is_number != word.shape.is_number ? has_number
                                                     : has_id) = true;
    has_initial = has_initial || (!is_word && other.cell->text.front() > '9');
  }
  const std::string_view text = word.cell->text;
  if (word.shape.length >= shortest_telling_word && is_pronounceable(text) &&
      (is_plain_wording(text) || !has_initial)) {
    return false;
  }
  // Alone, each of these is common enough in a heading: "Order" is as long as 10001.
  const std::array hints{has_number, has_word, !word.shape.prefix.empty()};
  return has_id || std::ranges::count(hints, true) >= 2;
}

void find_ids_among_words(std::vector<SampleRow>& rows) {
  std::vector<std::vector<Suspect>> columns;
  const auto first_ruled = std::ranges::find_if(rows, &SampleRow::is_ruled);
  for (auto row = rows.begin(); row != rows.end(); ++row) {
    const bool is_heading = row->is_asked || row == first_ruled || row->names_ids();
    columns.resize(std::max(columns.size(), row->cells.size()));
    for (std::size_t i = 0; i < row->cells.size(); ++i) {
      Cell& cell = row->cells[i];
      if (cell.kind == CellKind::id ||
          (!is_heading && (cell.is_id() || cell.kind == CellKind::wording)))
        columns[i].push_back({&cell, IdShape(cell.text), cell.kind});
    }
  }
  for (const std::vector<Suspect>& column : columns) {
    for (const Suspect& each : column) {
      if (each.kind != CellKind::id && is_id_by_its_company(each, column))
        each.cell->kind = CellKind::id;
    }
  }
}

}  // namespace

Grid best_grid(const std::vector<NumberedLine>& sample, std::string_view stated_separator,
               const ColumnChoice& choice) {
  using enum Dialect::Kind;
  // Of equals the earlier wins, since a file with semicolons may have decimal commas.
  std::vector<Dialect> dialects{{list}, {bordered}, {barred}, {csv, '\t'}, {csv, ';'}, {csv, ','}};
  if (!stated_separator.empty()) dialects = {{csv, stated_separator.front()}};
  Grid best = grid_of(sample, dialects.front(), choice);
  for (std::size_t i = 1; i < dialects.size(); ++i) {
    if (Grid grid = grid_of(sample, dialects[i], choice); grid.merit > best.merit)
      best = std::move(grid);
  }
  find_ids_among_words(best.rows);
  return best;
}

}  // namespace snowgun
