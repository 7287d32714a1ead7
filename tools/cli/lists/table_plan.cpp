#include "tools/cli/lists/table_plan.h"

#include <algorithm>
#include <tuple>

#include "core/base/errors.h"
#include "core/base/text.h"
#include "core/base/times.h"
#include "core/ids/recognise.h"
#include "tools/cli/lists/column_numbers.h"
#include "tools/common/output.h"

namespace snowgun {
namespace {

// Excel's own first line, "sep=;". It is taken out of the sample.
std::optional<NumberedLine> take_separator_line(std::vector<NumberedLine>& sample) {
  if (sample.empty() || !lower(bare_id(sample.front().text)).starts_with("sep="))
    return std::nullopt;
  NumberedLine line = std::move(sample.front());
  sample.erase(sample.begin());
  line.text.erase(0, line.text.find('=') + 1);
  return line;
}

// "orders_2025", "Orders, 2025" or "Rows,3": a part of the title, if a clear heading follows. So is
// a year or a packed date alone, above ids that are far longer.
bool may_be_title(const SampleRow& row, const Grid& grid) {
  const std::string& first = row.cells.front().text;
  if (row.filled() == 1 && as_packed_date(first.size() == 4 ? first + "0101" : first))
    return first.size() <= 8 && grid.rows.back().line->text.size() >= 16;
  return is_wording(row.line->text) &&
         (!row.has(CellKind::id) || row.cells.size() != grid.width ||
          (row.cells.front().kind == CellKind::wording && row.filled() <= 2));
}

using RowAt = std::vector<SampleRow>::const_iterator;

// The end of the rows if there is none.
RowAt find_heading(const Grid& grid) {
  const auto& rows = grid.rows;
  const auto could_head = [&](const SampleRow& row) {
    if (grid.width > 1) return row.cells.size() > 1;
    return row.is_marked_heading() || is_like_a_name(row.cells.front().text);
  };
  if (std::ranges::none_of(rows, &SampleRow::has_id)) {
    return std::ranges::find_if(rows, [&](const SampleRow& row) {
      return could_head(row) && row.is_marked_heading() && row.has(CellKind::wording);
    });
  }
  const auto rank = [&](const SampleRow& row) {
    return std::tuple(row.is_asked, std::min(row.filled(), grid.width), row.names_ids());
  };
  auto best = rows.end();
  bool has_passed_ids = false;
  for (auto row = rows.begin(); row != rows.end(); ++row) {
    if (row->has_id() && !row->is_asked) {
      if (!may_be_title(*row, grid)) break;
      has_passed_ids = true;
    } else if (could_head(*row) && (row->is_asked || row->has(CellKind::wording))) {
      const bool is_better = best == rows.end() || rank(*row) > rank(*best);
      const bool is_clear = (row->is_marked_heading() || row->filled() > 2) &&
                            row + 1 != rows.end() && row[1].has_id();
      // In a list the title looks like the heading, and in a table a row of words may.
      const bool is_as_good = is_better || (grid.width == 1 && rank(*row) == rank(*best));
      if (has_passed_ids ? is_better && is_clear : is_as_good) best = row;
    }
  }
  return best;
}

// Fills in `skipped`, and returns the rows that are left.
std::vector<const SampleRow*> skip_to_data(const Grid& grid, RowAt heading, TablePlan& plan) {
  const auto& rows = grid.rows;
  const bool has_heading = heading != rows.end();
  const auto first_id = std::find_if(has_heading ? heading + 1 : rows.begin(), rows.end(),
                                     [](const SampleRow& row) { return row.has_id(); });
  std::vector<const SampleRow*> data;
  for (auto row = rows.begin(); row != rows.end(); ++row) {
    const bool is_text = is_wording(row->line->text);
    const bool is_before_ids = first_id != rows.end() && row < first_id;
    bool is_skipped = is_before_ids && is_text &&
                      (row->cells.size() < grid.width || row->line->text.starts_with("# "));
    if (has_heading && row < heading) {
      is_skipped = is_text || (is_before_ids && heading->is_marked_heading());
    } else if (has_heading) {
      // A heading of two rows, such as names and types, ends at its rule.
      is_skipped = row == heading || (is_before_ids && is_text && row->is_ruled);
    }
    if (is_skipped) plan.skipped.insert(row->line->number);
    if (!is_skipped) data.push_back(&*row);
  }
  return data;
}

std::vector<Column> columns_of(const std::vector<const SampleRow*>& data, const SampleRow* heading,
                               std::size_t width) {
  std::vector<Column> columns(heading != nullptr ? heading->cells.size() : width);
  for (std::size_t i = 0; i < columns.size(); ++i) {
    if (heading != nullptr) columns[i].name = heading->cells[i].text;
    for (const SampleRow* row : data) {
      if (i < row->cells.size()) columns[i].sample(row->cells[i].text, row->cells[i].is_id());
    }
  }
  return columns;
}

std::optional<IdShape> shape_of_first_id(const std::vector<const SampleRow*>& data,
                                         std::size_t column) {
  std::optional<IdShape> of_word;
  for (const SampleRow* row : data) {
    if (column >= row->cells.size()) continue;
    const Cell& cell = row->cells[column];
    if (cell.is_id()) return IdShape(cell.text);
    if (!of_word && cell.kind == CellKind::wording && cell.text != "NULL")
      of_word = IdShape(cell.text);
  }
  return of_word;
}

// Whether a skipped cell could as well have been one of the list's ids.
bool could_be_id(const std::string& text, const std::optional<IdShape>& shape) {
  if (text.find(' ') != std::string::npos) return false;
  // A count in a title is far shorter than a Snowflake id.
  if (shape && to_unsigned(text)) return 2 * text.size() >= shape->length || shape->length < 8;
  const bool is_name = names_a_key(text) || (is_plain_wording(text) && is_pronounceable(text));
  if (shape && shape->is_like(IdShape(text))) return !(shape->is_number && is_name);
  return !is_name && !is_plain_wording(text) && is_recognised(text);
}

// Fills in `doubtful`. Says so where a skipped row could have been an id or a message, or the first
// id a heading.
void note_doubts(const Grid& grid, RowAt heading, TablePlan& plan, const std::string& source) {
  for (auto row = grid.rows.begin(); row != grid.rows.end(); ++row) {
    if (plan.column >= row->cells.size() || row->is_ruled || row->is_asked) continue;
    const std::string& text = row->cells[plan.column].text;
    const auto note = [&](std::string_view doubt) {
      complain(fmt::format("{}:{}: {} is {}", source, row->line->number, quote(text), doubt));
    };
    if (!plan.skipped.contains(row->line->number)) {
      if (row == grid.rows.begin() && row->has_id() && is_pronounceable(text) &&
          is_plain_wording(text))
        note("taken for an id, though it could be a heading");
    } else if ((grid.width == 1 || !row->names_ids()) && could_be_id(text, plan.shape)) {
      // A repeat is left to be read, and so reported.
      if (!plan.doubtful.insert(text).second) {
        plan.skipped.erase(row->line->number);
        continue;
      }
      note("taken for a title or a heading, though it could be an id");
    } else if (row == heading && grid.width == 1 && !row->names_ids() &&
               text.find(' ') != std::string::npos) {
      note("taken for a heading");
    }
  }
}

// `numbered` is the heading of column numbers if there was one, and is no longer in the grid.
void note_column_numbers(const Grid& grid, const std::optional<SampleRow>& numbered,
                         TablePlan& plan, const std::string& source) {
  const auto note = [&](const SampleRow& row, std::string_view doubt) {
    complain(fmt::format("{}:{}: {} is {}; export from pandas with header=False, index=False",
                         source, row.line->number, quote(row.cells[plan.column].text), doubt));
  };
  if (!numbered) {
    if (plan.skipped.empty() && may_start_with_its_number(grid, plan.column))
      note(grid.rows.front(), "taken for an id, though it could be a column's number");
  } else if (plan.column < numbered->cells.size() && !numbered->cells[plan.column].text.empty()) {
    plan.doubtful.insert(numbered->cells[plan.column].text);
    note(*numbered, "taken for a column's number, though it could be an id");
  }
}

void refuse_other_displays(const std::vector<NumberedLine>& sample, const std::string& source) {
  for (const NumberedLine& line : sample) {
    const std::string_view text = trim(line.text);
    if (text.starts_with("-[ RECORD ") ||
        (text.starts_with("***") && text.find(" 1. row ") != std::string_view::npos))
      throw Error(
          "{} is in an expanded display, a field to a line; export it without psql's \\x or "
          "mysql's \\G",
          source);
    if (text.starts_with("--") && text.find(" -") != std::string_view::npos &&
        text.find_first_not_of("- ") == std::string_view::npos)
      throw Error(
          "{} has columns that only spaces separate; export it as CSV, or with the ids alone",
          source);
  }
}

}  // namespace

bool is_likely_list(const std::vector<NumberedLine>& sample) {
  const auto is_split = [](const NumberedLine& line) { return has_separator(bare_id(line.text)); };
  if (sample.empty() || std::ranges::any_of(sample, is_split)) return false;
  const std::string_view last = bare_id(sample.back().text);
  return last.find(' ') == std::string_view::npos && !names_a_key(last) &&
         kind_of_line(last) == LineKind::row &&
         (kind_of_cell(last) != CellKind::wording || !is_pronounceable(last));
}

TablePlan plan_table(std::vector<NumberedLine> sample, const ColumnChoice& choice,
                     const std::string& source) {
  refuse_other_displays(sample, source);
  const auto separator_line = take_separator_line(sample);
  Grid grid = best_grid(sample, separator_line ? separator_line->text : "", choice);

  TablePlan plan{grid.dialect};
  if (separator_line) plan.skipped.insert(separator_line->number);
  std::optional<SampleRow> numbered;
  if (starts_with_column_numbers(grid)) {
    numbered = std::move(grid.rows.front());
    grid.rows.erase(grid.rows.begin());
    plan.skipped.insert(numbered->line->number);
  }
  const auto heading = numbered ? grid.rows.cend() : find_heading(grid);
  const auto data = skip_to_data(grid, heading, plan);
  const auto columns =
      columns_of(data, heading == grid.rows.end() ? nullptr : &*heading, grid.width);
  if (columns.size() > max_columns)
    throw Error("{} has more than {} columns; put one id on each line", source, max_columns);
  plan.width = columns.size();
  if (choice.is_stated() ? !grid.rows.empty() : plan.width > 1 && !data.empty())
    plan.column = choice.among(columns, source);
  plan.heading = columns[plan.column].name;
  plan.shape = shape_of_first_id(data, plan.column);
  note_column_numbers(grid, numbered, plan, source);
  note_doubts(grid, heading, plan, source);
  return plan;
}

}  // namespace snowgun
