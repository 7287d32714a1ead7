#include "tools/cli/lists/grid.h"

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

// Some ids look like words by chance. They give themselves away by having the others' shape.
void find_ids_among_words(std::vector<SampleRow>& rows) {
  struct Kin {
    int count = 0;
    bool starts_with_letter = false;
  };
  std::map<std::pair<std::size_t, IdShape>, Kin> kin;  // by column and shape
  for (const SampleRow& row : rows) {
    for (std::size_t i = 0; i < row.cells.size(); ++i) {
      if (!row.cells[i].is_id()) continue;
      Kin& each = kin[{i, IdShape(row.cells[i].text)}];
      ++each.count;
      each.starts_with_letter = each.starts_with_letter || row.cells[i].text.front() > '9';
    }
  }
  const auto first_ruled = std::ranges::find_if(rows, &SampleRow::is_ruled);
  for (auto row = rows.begin(); row != rows.end(); ++row) {
    if (row->is_asked || row == first_ruled || row->names_ids()) continue;
    for (std::size_t i = 0; i < row->cells.size(); ++i) {
      auto& [text, kind] = row->cells[i];
      if (kind != CellKind::wording && kind != CellKind::numbered_word) continue;
      const IdShape shape(text);
      const Kin& others = kin[{i, shape}];
      const bool is_word =
          shape.length >= shortest_telling_word &&
          (is_plain_wording(text) || (is_pronounceable(text) && !others.starts_with_letter));
      if (others.count > (kind == CellKind::numbered_word ? 1 : 0) && !is_word) kind = CellKind::id;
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
