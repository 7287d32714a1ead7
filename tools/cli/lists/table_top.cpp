#include "tools/cli/lists/table_top.h"

#include <algorithm>
#include <map>
#include <span>

#include "core/base/errors.h"
#include "core/ids/recognise.h"
#include "tools/cli/lists/columns.h"
#include "tools/common/output.h"

namespace snowgun {
namespace {

using Rows = std::span<const Row>;

// An id, or what is left of one, such as 2.09715E+17: that is to be reported, not skipped.
bool is_value(std::string_view cell) {
  const auto is_digit = [](char each) { return each >= '0' && each <= '9'; };
  return !cell.empty() && cell.find(' ') == std::string_view::npos &&
         (is_digit(cell[0]) || std::ranges::count_if(cell, is_digit) > 8 || is_id(cell));
}

// As short codes are.
bool is_alike(std::string_view cell, std::string_view id) {
  const auto has_any = [](std::string_view text, char letter) {
    return text.find(letter) != std::string_view::npos;
  };
  return !cell.empty() && cell.size() == id.size() && !to_unsigned(cell) && !has_any(cell, ' ') &&
         (has_any(id, '_') || !has_any(cell, '_') || is_recognised(cell));
}

bool is_plain_word(std::string_view text) {
  return std::ranges::all_of(text.substr(1), [](char each) { return each >= 'a' && each <= 'z'; });
}

bool has_long_id_within(std::string_view cell) {
  return std::ranges::any_of(split(cell, " \t,;|:()[]\"'"), is_long_id);
}

// Whether the cell's first word is an id of the same prefix, or is like the code.
bool starts_with_id(std::string_view cell, std::string_view id) {
  const auto prefix_of = [](std::string_view text) {
    return text.substr(0, text.size() - without_prefix(text).size());
  };
  const auto words = split(cell, " \t");
  if (words.empty()) return false;
  if (is_id(words[0])) return prefix_of(words[0]) == prefix_of(id);
  return words.size() > 1 && !to_unsigned(id) && is_alike(words[0], id);
}

bool has(const Row& row, bool (*kind)(std::string_view)) {
  return std::ranges::any_of(row.cells, kind);
}

template <class Test>
std::size_t first_of(Rows rows, Test passes) {
  return std::ranges::find_if(rows, passes) - rows.begin();
}

std::size_t filled(const Row& row) { return row.cells.size() - std::ranges::count(row.cells, ""); }

// Sets the separator, the border and the width.
std::vector<Row> split_best(const std::vector<std::string>& lines, TableTop& top) {
  top.has_border = std::ranges::all_of(lines, [](const std::string& line) {
    const std::string text = in_ascii_strokes(trim(line));
    return text.find('|') == std::string::npos || (text.starts_with('|') && text.ends_with('|'));
  });
  // Of equals the earlier wins, since a file with semicolons may have decimal commas.
  std::string separators = "\n|\t;,";
  if (const auto first = bare_id(lines[0]); first.size() == 5 && first.starts_with("sep="))
    separators += first.back();
  std::vector<Row> best;
  std::size_t most_votes = 0;
  for (const char separator : separators) {
    std::vector<Row> rows;
    RowSplitter splitter(separator, top.has_border, [&](const Row& row) { rows.push_back(row); });
    for (std::size_t i = 0; i < lines.size(); ++i) splitter.feed(i + 1, lines[i]);
    splitter.finish();
    if (separator == '\n') best = rows;
    std::map<std::size_t, std::size_t> votes;  // by width
    for (const Row& row : rows) {
      const std::size_t width = row.cells.size();
      if (width == 1 &&
          (separator != '\n' || row.cells[0].find_first_of("|\t;,") != std::string::npos))
        continue;
      // One row with an id outweighs any title.
      votes[width] += has(row, is_id) ? 2 * lines.size() : std::min<std::size_t>(width, 2);
      if (votes[width] > most_votes)
        std::tie(most_votes, top.separator, top.width) = std::tuple(votes[width], separator, width);
    }
    if (top.separator == separator) best = std::move(rows);
  }
  return best;
}

struct Start {
  const Row* heading = nullptr;
  std::size_t data = 0;    // the index of its first row
  bool is_stated = false;  // the heading is known for one, whatever it looks like
  bool is_named = false;   // it is that, or a row of a table that seems to name ids
};

// The heading is the row that names the column, or else the fullest above the first id.
Start find_start(Rows rows, std::size_t width, const ListFlags& flags) {
  std::size_t id = first_of(rows, [&](const Row& row) {
    if (flags.skip_lines) return row.line > to_unsigned(*flags.skip_lines);
    return has(row, row.cells.size() < width ? is_long_id : is_value);
  });
  // Short codes need have no digit, but they have one length.
  if (id == rows.size() && !flags.skip_lines &&
      (!has(rows.back(), names_ids) ||
       (id > 1 && is_alike(rows[id - 2].cells[0], rows.back().cells[0]))))
    --id;
  // Small numbers may be part of a title, if a named heading and long ids follow.
  const std::size_t long_id = first_of(rows, [](const Row& row) { return has(row, is_long_id); });
  const std::size_t end = flags.skip_lines || long_id == rows.size() ? id : long_id;
  Start start{.data = id};
  std::tuple<bool, bool, std::size_t> best;
  for (std::size_t i = 0; i < rows.size() && i < end + (flags.skip_lines ? 0 : 1); ++i) {
    const Row& row = rows[i];
    const bool is_asked = std::ranges::any_of(row.cells, [&](const std::string& cell) {
      return flags.column && !to_unsigned(*flags.column) && is_same_name(cell, *flags.column);
    });
    const bool is_named =
        i < end && has(row, names_ids) && !has(row, is_value) && (width == 1 || filled(row) > 1);
    if ((i >= id && !is_asked && !is_named) || (width > 1 && row.cells.size() == 1)) continue;
    const bool is_ruled = i + 1 < rows.size() && rows[i + 1].is_under_rule;
    const std::tuple rank(is_asked, is_named, filled(row));
    if (rank > best || (rank == best && i < id && (width == 1 || flags.skip_lines))) {
      best = rank;
      start = {&row, flags.skip_lines ? id : i + 1, is_asked || is_ruled,
               is_asked || is_ruled || (is_named && width > 1)};
    } else if (is_ruled && start.data == i) {
      ++start.data;  // a heading of two rows, such as names and types
    }
  }
  return start;
}

ConfigError doubt(const IdList& list, std::size_t line, std::string_view cell,
                  std::size_t top_lines) {
  return ConfigError(
      "{}:{}: {} could be an id, or part of a title or heading; give --skip-lines {} to read it, "
      "or --skip-lines {} to skip it",
      list.source, line, quote(cell), line - 1, top_lines);
}

// Moves the start up to a word that is like the codes under it. Asks about any other text above
// it that could be one of the ids.
void keep_every_id(Rows rows, const TableTop& top, const IdList& list, Start& start) {
  const auto cell_of = [&](const Row& row) {
    // Above a heading that is known for one, a row narrower than the table is a title.
    const std::size_t least = start.is_named ? top.width : top.column + 1;
    return row.cells.size() < least ? std::string_view() : row.cells[top.column];
  };
  const auto is_like_the_ids = [&](const Row& row) { return is_alike(cell_of(row), top.first_id); };
  for (std::size_t i = 0; i < start.data; ++i) {
    const Row& row = rows[i];
    const std::string_view cell = cell_of(row);
    if (&row == start.heading && start.is_stated) return;
    const bool is_kept =
        is_like_the_ids(row) && (list.flags.codes == Codes::stated ||
                                 std::ranges::any_of(rows.subspan(i + 1), is_like_the_ids));
    const bool is_base62_word = cell.size() == 11 && is_recognised(cell) && top.first_id[0] <= '9';
    const auto ask_about = [&](std::string_view text) {
      return doubt(list, row.line, text, rows[start.data - 1].line);
    };
    if (is_kept ? is_base62_word || (start.is_named && top.width > 1)
                : starts_with_id(cell, top.first_id))
      throw ask_about(cell);
    if (!is_kept) {
      for (const std::string& text : row.cells) {
        const bool is_bare_id = row.cells.size() == 1 && is_id(text) && !is_long_id(top.first_id);
        if (is_bare_id || has_long_id_within(text)) throw ask_about(text);
      }
      continue;
    }
    if (names_ids(cell) || is_plain_word(cell)) {
      complain(fmt::format("{}:{}: {} is read as an id; if it is a heading, give --skip-lines {}",
                           list.source, row.line, quote(cell), row.line));
    }
    start = {start.heading < &row ? start.heading : nullptr, i};
    return;
  }
}

}  // namespace

TableTop read_top(const std::vector<std::string>& lines, const IdList& list) {
  TableTop top;
  const std::vector<Row> rows = split_best(lines, top);
  if (rows.empty()) return top;
  const ListFlags& flags = list.flags;
  Start start = find_start(rows, top.width, flags);
  const Rows data = Rows(rows).subspan(start.data);
  if (start.heading != nullptr) top.width = start.heading->cells.size();
  if (top.width > max_columns) throw Error("{} has more than {} columns", list.source, max_columns);
  std::vector<Column> columns(top.width);
  for (std::size_t i = 0; i < top.width; ++i) {
    if (start.heading != nullptr && (top.width > 1 || flags.column))
      columns[i].name = start.heading->cells[i];
    for (const Row& row : data) columns[i].see(i < row.cells.size() ? row.cells[i] : "");
  }
  top.column = choose_column(columns, flags.column, list.source);
  for (const Row& row : data) {
    if (top.column < row.cells.size() && row.cells[top.column] != "NULL" && !is_value(top.first_id))
      top.first_id = row.cells[top.column];
  }
  // pandas heads columns that have no names with 0, 1 and so on. A lone 0 above numbers is an id.
  if (!flags.skip_lines && start.data == 0 && data.size() > 1 && top.first_id.size() == 1 &&
      !has(data[0], is_long_id) && std::ranges::any_of(columns, &Column::has_long_ids) &&
      (top.width > 1 || data[1].is_under_rule || !to_unsigned(data[1].cells[0])))
    throw doubt(list, data[0].line, top.first_id, data[0].line);
  if (!flags.skip_lines && !top.first_id.empty()) keep_every_id(rows, top, list, start);

  top.has_codes = columns[top.column].is_mostly_words();
  if (start.heading != nullptr && !is_id(start.heading->cells[top.column]))
    top.heading = start.heading->cells;
  top.first_line = start.data == 0 ? 1 : rows[start.data - 1].line + 1;
  if (flags.skip_lines) top.first_line = to_unsigned(*flags.skip_lines).value_or(0) + 1;
  // A heading needs no note if it is known for one, or was named with the column that is read.
  const bool is_known =
      top.width > 1 && start.heading != nullptr && (start.is_named || !flags.column);
  if (start.data > (is_known ? 1U : 0U)) {
    complain(fmt::format("{}: skipped {} rows above the first id, from {}", list.source, start.data,
                         quote(trim(in_ascii_strokes(lines[rows[0].line - 1])))));
  }
  return top;
}

}  // namespace snowgun
