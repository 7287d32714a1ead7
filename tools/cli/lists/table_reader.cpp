#include "tools/cli/lists/table_reader.h"

#include <algorithm>
#include <utility>

#include "core/base/errors.h"
#include "core/base/text.h"
#include "tools/cli/lists/table_plan.h"

namespace snowgun {
namespace {

constexpr std::size_t sample_rows = 64;
// Whoever writes to a pipe may be waiting for the answer to its first id.
constexpr std::chrono::milliseconds longest_wait(200);

std::vector<NumberedLine> read_sample(TextInput& input) {
  std::vector<NumberedLine> sample;
  std::size_t bytes = 0;
  std::size_t rows = 0;
  auto patience = longest_wait;
  while (rows < sample_rows && bytes < max_record_bytes) {
    if (is_likely_list(sample) && !input.has_more_within(patience)) break;
    const auto line = input.next_line();
    if (!line) break;
    if (trim(*line).empty()) continue;
    sample.push_back({input.lines_ended(), std::string(*line)});
    bytes += line->size() + sizeof(NumberedLine);
    rows += kind_of_line(*line) == LineKind::row ? 1 : 0;
  }
  return sample;
}

class TableReader {
 public:
  TableReader(TablePlan plan, const std::string& source, IdSink& sink)
      : plan_(std::move(plan)), source_(source), sink_(sink) {}

  void feed(std::size_t number, std::string_view line) {
    const bool continues = splitter_.open_bytes() > 0;
    if (!continues) {
      row_line_ = number;
      lines_like_rows_ = 0;
    }
    if (splitter_.feed(line) == LineKind::row && !is_skipped()) take_row(splitter_.cells());
    // A stray quote would otherwise hide every row up to the next quote.
    if ((continues || splitter_.open_bytes() > 0) && is_like_a_row(line) &&
        ++lines_like_rows_ > 1) {
      sink_.reject(number, fmt::format("this looks like a row, but is inside a quote that line {} "
                                       "opened; close or remove that quote",
                                       row_line_));
    }
    if (splitter_.open_bytes() > max_record_bytes)
      throw Error("{}:{}: a quote is not closed within 1 MiB", source_, row_line_);
  }

  void finish() {
    if (splitter_.open_bytes() > 0) sink_.reject(row_line_, "a quote is never closed");
  }

 private:
  [[nodiscard]] bool is_skipped() const {
    return !plan_.skipped.empty() && row_line_ <= *plan_.skipped.rbegin() &&
           plan_.skipped.contains(row_line_);
  }

  // Whether it would have an id in the column, if quotes meant nothing.
  [[nodiscard]] bool is_like_a_row(std::string_view line) const {
    const char separator = plan_.dialect.separator;
    if (std::cmp_less(std::ranges::count(line, separator) + 1, plan_.width)) return false;
    for (std::size_t i = 0; i < plan_.column; ++i) line.remove_prefix(line.find(separator) + 1);
    const std::string_view cell = bare_id(line.substr(0, line.find(separator)));
    return kind_of_cell(cell) == CellKind::id && plan_.shape && plan_.shape->is_like(IdShape(cell));
  }

  void take_row(const std::vector<std::string_view>& cells) {
    if (cells.size() != plan_.width) {
      const auto is_filled = [](std::string_view cell) { return !bare_id(cell).empty(); };
      // Nothing quotes a bar in a table's text, but it cannot move the first column.
      const bool is_in_place = plan_.dialect.kind != Dialect::Kind::csv && plan_.column == 0;
      const bool is_unclear =
          cells.size() > plan_.width
              ? !is_in_place &&
                    std::any_of(cells.begin() + static_cast<std::ptrdiff_t>(plan_.width),
                                cells.end(), is_filled)
              : cells.size() <= plan_.column && std::ranges::any_of(cells, is_filled);
      if (is_unclear) {
        return sink_.reject(row_line_, fmt::format("the table has {} columns, but this row has {}",
                                                   plan_.width, cells.size()));
      }
    }
    if (plan_.column < cells.size()) take_cell(bare_id(cells[plan_.column]));
  }

  void take_cell(std::string_view cell) {
    if (plan_.doubtful.contains(cell))
      return sink_.reject(row_line_,
                          quote(cell) + " is the heading again, or else an id that repeats it");
    // A heading comes again where files were joined.
    if (cell.empty() || cell == plan_.heading || cell == "\\N") return;
    if (is_out_of_place(cell)) {
      const bool is_heading =
          plan_.width == 1 && cell.find(' ') == std::string_view::npos && names_an_id(cell);
      if (is_heading || cell == "NULL") return;
      if (names_an_id(cell) || (is_plain_wording(cell) && kind_of_cell(cell) == CellKind::wording))
        return sink_.reject(row_line_,
                            quote(cell) + " is not an id: it is a word, unlike the ids before it");
    }
    sink_.take(row_line_, cell);
  }

  // Whether it may be a word. Most ids start with a digit, or else are as long as the first.
  [[nodiscard]] bool is_out_of_place(std::string_view cell) const {
    if (!plan_.shape || (cell.front() >= '0' && cell.front() <= '9')) return false;
    if (cell.size() != plan_.shape->prefix.size() + plan_.shape->length) return true;
    return plan_.shape->is_number && (cell == "NULL" || names_an_id(cell));
  }

  TablePlan plan_;
  const std::string& source_;
  IdSink& sink_;
  RowSplitter splitter_{plan_.dialect};
  std::size_t row_line_ = 0;
  std::size_t lines_like_rows_ = 0;  // among those of one row
};

}  // namespace

void read_table(TextInput& input, const ColumnChoice& choice, IdSink& sink) {
  const std::vector<NumberedLine> sample = read_sample(input);
  TableReader reader(plan_table(sample, choice, input.name()), input.name(), sink);
  for (const NumberedLine& line : sample) reader.feed(line.number, line.text);
  while (const auto line = input.next_line()) reader.feed(input.lines_ended(), *line);
  reader.finish();
}

}  // namespace snowgun
