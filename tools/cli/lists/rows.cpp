#include "tools/cli/lists/rows.h"

#include <algorithm>
#include <regex>
#include <sstream>

#include "core/base/text.h"
#include "tools/cli/lists/columns.h"
#include "tools/cli/lists/text_input.h"

namespace snowgun {
namespace {

bool is_rule(std::string_view line) {
  return line.find_first_not_of("-=+:| \t,;") == std::string_view::npos &&
         line.find_first_of("-=") != std::string_view::npos;
}

// What the clients of databases print under a table, psql's in any language; or Markdown's fence.
bool is_footer(std::string_view line) {
  static const std::regex footer(
      R"(\(\d{1,10} [^\d]+\)|\d{1,10} rows?\b.*|Empty set \(.*|Time: .* ms.*|```\w*)");
  return line.size() < 80 && (line.starts_with('`') || line.find(' ') != std::string_view::npos) &&
         line.find_first_of(",;\t|") == std::string_view::npos &&
         std::regex_match(line.begin(), line.end(), footer);
}

}  // namespace

std::string in_ascii_strokes(std::string_view line) {
  std::string text;
  for (std::size_t at = 0; (at = line.find('\xE2')) != std::string_view::npos;) {
    const std::string_view letter = line.substr(at, 3);
    const bool is_bar = letter == "│" || letter == "┃" || letter == "║" || letter == "┆";
    const bool is_stroke = letter >= "─" && letter <= "╿";
    text.append(line.substr(0, at)).append(is_bar ? "|" : is_stroke ? "-" : letter);
    line.remove_prefix(at + letter.size());
  }
  return text.append(line);
}

std::vector<std::string> split_plainly(std::string_view line, char separator) {
  std::vector<std::string> cells;
  std::istringstream pieces(std::string(line) + separator);
  // An odd quote stays, since the id may have been cut short.
  for (std::string cell; cells.size() <= max_columns && std::getline(pieces, cell, separator);)
    cells.emplace_back(std::ranges::count(cell, '"') % 2 == 0 ? bare_id(cell) : cell);
  return cells;
}

RowSplitter::RowSplitter(char separator, bool has_border, std::function<void(const Row&)> on_row)
    : separator_(separator), has_border_(has_border), on_row_(std::move(on_row)) {
  csv_init(&parser_, 0);
  csv_set_delim(&parser_, separator);
  csv_set_blk_size(&parser_, 1 << 16);
}

void RowSplitter::feed(std::size_t number, std::string_view line) {
  std::string redrawn;
  if (line.find('\xE2') != std::string_view::npos) line = redrawn = in_ascii_strokes(line);
  const std::string_view text = trim(line);
  if (has_border_ && text.size() > 1 && text.starts_with('|') && text.ends_with('|'))
    line = text.substr(1, text.size() - 2);
  if (parsed_ == Parsed::open_quote) {
    if (row_.quoted.size() < max_record_bytes && parse(line, false) != Parsed::malformed) {
      row_.quoted.append("\n").append(line);
      if (parsed_ == Parsed::row) pass_on();
      return;
    }
    finish();
  }
  if (is_rule(text)) {
    row_.is_under_rule = true;
    return;
  }
  if (text.empty() || is_footer(text)) return;
  row_.line = number;
  if (separator_ == '\n') {
    row_.cells.resize(1);
    row_.cells[0] = bare_id(line);
    return pass_on();
  }
  // The byte order mark would hide the first cell's quote.
  if (line.starts_with("\xEF\xBB\xBF")) line.remove_prefix(3);
  row_.quoted = line.find('"') == std::string_view::npos ? "" : line;
  if (parse(line, true) == Parsed::row) pass_on();
}

void RowSplitter::finish() {
  if (parsed_ == Parsed::row) return;
  std::istringstream lines(row_.quoted);
  for (; std::getline(lines, row_.quoted); ++row_.line) {
    if (parse(row_.quoted, true) != Parsed::row)
      row_.cells = split_plainly(row_.quoted, separator_);
    if (!is_rule(row_.quoted) && !is_footer(row_.quoted)) pass_on();
  }
  parsed_ = Parsed::row;
}

RowSplitter::Parsed RowSplitter::parse(std::string_view line, bool is_first) {
  // Only a row of several lines can hide others, so only that is held to the letter of CSV.
  csv_set_opts(&parser_, is_first ? 0 : CSV_STRICT);
  if (is_first) {
    csv_fini(&parser_, nullptr, nullptr, nullptr);
    row_.cells.clear();
  }
  const auto on_cell = [](void* letters, std::size_t size, void* self) noexcept {
    auto& cells = static_cast<RowSplitter*>(self)->row_.cells;
    if (cells.size() <= max_columns)
      cells.emplace_back(bare_id({static_cast<char*>(letters), size}));
  };
  const auto on_end = [](int, void* self) noexcept {
    static_cast<RowSplitter*>(self)->parsed_ = Parsed::row;
  };
  parsed_ = Parsed::open_quote;
  for (const std::string_view piece : {line, std::string_view("\n")}) {
    if (csv_parse(&parser_, piece.data(), piece.size(), on_cell, on_end, this) != piece.size())
      return parsed_ = Parsed::malformed;
  }
  return parsed_;
}

void RowSplitter::pass_on() {
  if (std::ranges::all_of(row_.cells, &std::string::empty)) return;
  on_row_(row_);
  row_.is_under_rule = false;
}

}  // namespace snowgun
