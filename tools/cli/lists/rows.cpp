#include "tools/cli/lists/rows.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <new>

#include "core/base/text.h"
#include "tools/cli/lists/cells.h"

namespace snowgun {
namespace {

// U+2500 to U+257F, in UTF-8.
bool starts_with_box_drawing(std::string_view text) {
  return text.size() >= 3 && (text.starts_with("\xE2\x94") || text.starts_with("\xE2\x95"));
}

std::size_t bar_size_at(std::string_view text) {
  if (text.starts_with('|')) return 1;
  constexpr std::array<std::string_view, 4> drawn{"│", "┃", "║", "┆"};
  return starts_with_box_drawing(text) && std::ranges::count(drawn, text.substr(0, 3)) > 0 ? 3 : 0;
}

bool is_rule(std::string_view text) {
  bool has_stroke = false;
  while (!text.empty()) {
    const std::size_t bar = bar_size_at(text);
    const bool is_drawn = starts_with_box_drawing(text);
    if (bar == 0 && !is_drawn && text.find_first_of("-=+: \t,;") != 0) return false;
    has_stroke = has_stroke || (bar == 0 && (is_drawn || text[0] == '-' || text[0] == '='));
    text.remove_prefix(is_drawn ? 3 : 1);
  }
  return has_stroke;
}

// What psql, in any language, and the clients of other databases print under a table.
bool is_footer(std::string_view text) {
  if (has_separator(text)) return false;
  if (text.starts_with("Empty set (") ||
      (text.starts_with("Time: ") && text.find(" ms") != std::string_view::npos))
    return true;
  const bool in_brackets = text.starts_with('(') && text.ends_with(')');
  text.remove_prefix(in_brackets ? 1 : 0);
  const std::size_t digits = std::min(text.find_first_not_of("0123456789"), text.size());
  const std::string_view rest = text.substr(digits);
  if (digits == 0 || digits > 10) return false;
  return rest.starts_with(" row") || (in_brackets && is_wording(rest));
}

}  // namespace

LineKind kind_of_line(std::string_view line) {
  // A rule starts with a stroke or a corner, and a footer has a space. Most rows are told so.
  if (!line.empty() && std::isalnum(static_cast<unsigned char>(line[0])) != 0 &&
      line.find(' ') == std::string_view::npos)
    return LineKind::row;
  const bool is_fence =
      line.starts_with("```") && !has_separator(line) && !line.substr(3).ends_with('`');
  line = bare_id(line);
  if (line.empty() || is_fence) return LineKind::nothing;
  return is_rule(line) ? LineKind::rule : is_footer(line) ? LineKind::nothing : LineKind::row;
}

RowSplitter::RowSplitter(Dialect dialect) : dialect_(dialect) {
  csv_init(&parser_, 0);
  csv_set_delim(&parser_, dialect.separator);
  csv_set_blk_size(&parser_, 1 << 16);
}

LineKind RowSplitter::feed(std::string_view line) {
  if (const LineKind kind = open_bytes_ > 0 ? LineKind::row : kind_of_line(line);
      kind != LineKind::row) {
    return kind;
  }
  cells_.clear();
  switch (dialect_.kind) {
    case Dialect::Kind::list: cells_.push_back(line); break;
    case Dialect::Kind::bordered:
    case Dialect::Kind::barred: split_at_bars(line); break;
    case Dialect::Kind::csv: return split_csv(line) ? LineKind::row : LineKind::nothing;
  }
  return LineKind::row;
}

void RowSplitter::split_at_bars(std::string_view line) {
  std::size_t start = 0;
  for (std::size_t at = 0; at < line.size() && cells_.size() < max_columns; ++at) {
    if (const std::size_t bar = bar_size_at(line.substr(at)); bar > 0) {
      cells_.push_back(line.substr(start, at - start));
      start = at + bar;
    }
  }
  cells_.push_back(line.substr(start));
  if (dialect_.kind != Dialect::Kind::bordered) return;
  if (cells_.size() > 2 && trim(cells_.front()).empty() && trim(cells_.back()).empty()) {
    cells_.pop_back();
    cells_.erase(cells_.begin());
  } else {
    cells_.assign(1, line);
  }
}

bool RowSplitter::split_csv(std::string_view line) {
  if (open_bytes_ == 0) {
    text_.clear();
    ends_.clear();
    // Where files were joined, a byte order mark would hide the first cell's quote.
    if (line.starts_with("\xEF\xBB\xBF")) line.remove_prefix(3);
  }
  open_bytes_ += line.size() + 1;
  const auto on_cell = [](void* letters, std::size_t size, void* splitter) noexcept {
    auto& self = *static_cast<RowSplitter*>(splitter);
    if (self.ends_.size() > max_columns) return;
    self.text_.append(static_cast<const char*>(letters), size);
    self.ends_.push_back(self.text_.size());
  };
  const auto on_row = [](int, void* splitter) noexcept {
    static_cast<RowSplitter*>(splitter)->open_bytes_ = 0;
  };
  // Outside its strict mode, the parser fails only for want of memory.
  for (const std::string_view piece : {line, std::string_view("\n")}) {
    if (csv_parse(&parser_, piece.data(), piece.size(), on_cell, on_row, this) != piece.size())
      throw std::bad_alloc();
  }
  if (open_bytes_ > 0) return false;
  std::size_t start = 0;
  for (const std::size_t end : ends_) {
    cells_.push_back(std::string_view(text_).substr(start, end - start));
    start = end;
  }
  return true;
}

}  // namespace snowgun
