// Reads the ids of a list, a CSV file or a database's table.
#include <algorithm>
#include <regex>
#include <span>

#include "tools/cli/lists/columns.h"
#include "tools/cli/lists/table_top.h"
#include "tools/cli/lists/text_input.h"

namespace snowgun {
namespace {

constexpr std::size_t sample_rows = 64;

// It ends early at a long id alone on its line, since a pipe's writer may wait for the answer. But
// one row cannot tell such an id from a code.
std::vector<std::string> read_sample(TextInput& input, const ListFlags& flags) {
  const std::size_t skipped = to_unsigned(flags.skip_lines.value_or("")).value_or(0);
  static const std::regex unread(R"(-\[ RECORD .*|\*+ 1\. row \*+|--+( +--+)+)");
  std::vector<std::string> lines;
  for (std::size_t rows = 0, bytes = 0; rows < sample_rows && bytes < max_record_bytes;) {
    const auto line = input.next_line();
    if (!line) break;
    lines.emplace_back(*line);
    bytes += line->size() + 1;
    if (lines.size() <= skipped) continue;
    if (std::regex_match(std::string(trim(line->substr(0, 200))), unread)) {
      throw Error(
          "{} is an expanded display, or has columns that only spaces separate; export it as CSV",
          input.name);
    }
    if (flags.codes != Codes::possible && is_long_id(trim(*line))) break;
    rows += bare_id(*line).empty() ? 0 : 1;
  }
  return lines;
}

// Whether a quote holds lines that would be rows, if it were only text.
bool hides_rows(const Row& row, const TableTop& top) {
  return row.quoted.find('\n') != std::string::npos &&
         std::ranges::count_if(split(row.quoted, "\n"), [&](std::string_view line) {
           const auto cells = split_plainly(line, top.separator);
           return cells.size() >= top.width && cells[top.column].size() == top.first_id.size() &&
                  is_id(cells[top.column]);
         }) > 1;
}

// Empty cells at a row's end may be missing or extra. Nothing moves the first of a drawn table.
bool has_cells_in_place(const Row& row, const TableTop& top) {
  const std::size_t size = row.cells.size();
  if (size < top.width) return top.column == 0 || (top.column < size && row.quoted.empty());
  return (top.separator == '|' && top.column == 0) ||
         std::ranges::all_of(std::span(row.cells).subspan(top.width), &std::string::empty);
}

void take_row(const Row& row, const TableTop& top, IdList& list) {
  if (hides_rows(row, top))
    return list.reject(row.line, "a quote opens here that holds other rows; close or remove it");
  // The heading comes again where files were joined.
  if (row.line < top.first_line || row.cells == top.heading) return;
  if (!has_cells_in_place(row, top)) {
    return list.reject(row.line, fmt::format("the table has {} columns, but this row has {}",
                                             top.width, row.cells.size()));
  }
  const std::string& cell = row.cells[top.column];
  if (cell == "\\N" || (cell == "NULL" && (top.first_id.size() != 4 || to_unsigned(top.first_id))))
    return list.take(row.line, "");
  const bool is_word = cell.size() == 11 && cell.size() != top.first_id.size() &&
                       cell.find_first_of("0123456789_") == std::string::npos;
  if (is_word || (!cell.empty() && !top.heading.empty() && cell == top.heading[top.column]))
    return list.reject(row.line, quote(cell) + " is not an id: it is a word, or the heading again");
  list.take(row.line, cell);
}

}  // namespace

void read_table(TextInput& input, IdList& list) {
  const std::vector<std::string> sample = read_sample(input, list.flags);
  if (sample.empty()) return;
  const TableTop top = read_top(sample, list);
  list.seems_to_have_codes = top.has_codes;
  RowSplitter splitter(top.separator, top.has_border,
                       [&](const Row& row) { take_row(row, top, list); });
  for (std::size_t i = 0; i < sample.size(); ++i) splitter.feed(i + 1, sample[i]);
  while (const auto line = input.next_line()) splitter.feed(input.lines_ended, *line);
  splitter.finish();
}

}  // namespace snowgun
