#include "tools/cli/lists/columns.h"

#include <algorithm>
#include <functional>

#include "core/base/errors.h"
#include "core/base/text.h"
#include "tools/cli/lists/cells.h"
#include "tools/common/output.h"

namespace snowgun {
namespace {

constexpr std::size_t most_columns_listed = 40;
constexpr std::size_t longest_name_listed = 80;

// Unlike quote(), it leaves a name in any language readable, so that it can be typed back.
std::string label_of(const std::vector<Column>& columns, std::size_t index) {
  const Column& column = columns[index];
  if (column.name.empty()) return fmt::format("{} (such as {})", index + 1, quote(column.example));
  return fmt::format("{} \"{}\"", index + 1, column.name.substr(0, longest_name_listed));
}

std::string list_columns(const std::vector<Column>& columns) {
  std::vector<std::string> labels;
  for (std::size_t i = 0; i < std::min(columns.size(), most_columns_listed); ++i)
    labels.push_back(label_of(columns, i));
  if (columns.size() > labels.size())
    labels.push_back(fmt::format("and {} more", columns.size() - labels.size()));
  return join(labels);
}

std::vector<std::size_t> columns_that(const std::vector<Column>& columns,
                                      const std::function<bool(const Column&)>& match) {
  std::vector<std::size_t> found;
  for (std::size_t i = 0; i < columns.size(); ++i) {
    if (match(columns[i])) found.push_back(i);
  }
  return found;
}

}  // namespace

void Column::sample(std::string_view value, bool is_id) {
  if (example.empty()) example = value.substr(0, longest_name_listed + 1);
  holds_ids = holds_ids || is_id;
  holds_clear_ids = holds_clear_ids || (is_id && is_unlike_a_count(value));
}

bool Column::is_candidate() const { return holds_ids || (!example.empty() && names_an_id(name)); }

ColumnChoice::ColumnChoice(const std::optional<std::string>& flag) {
  if (!flag) return;
  const std::string_view text = trim(*flag);
  const auto number = to_unsigned(text);
  if (text.empty() || number == 0U)
    throw ConfigError("--column: give a column's name, or its number from 1");
  if (number) number_ = *number;
  if (!number) name_ = text;
}

bool ColumnChoice::is_named(std::string_view name) const {
  return !name_.empty() && name.size() == name_.size() && lower(name) == lower(name_);
}

bool ColumnChoice::ends(std::string_view path) const {
  const std::size_t at = path.size() - name_.size();
  return path.size() > name_.size() && path[at - 1] == '.' && is_named(path.substr(at));
}

std::size_t ColumnChoice::among(const std::vector<Column>& columns,
                                const std::string& source) const {
  const auto refusal = [&](const std::string& why) {
    return ConfigError("{} has {}; choose with --column NAME_OR_NUMBER among {}", source, why,
                       list_columns(columns));
  };
  if (number_ > columns.size()) throw refusal(fmt::format("no column {}", number_));
  if (number_ > 0) return number_ - 1;
  if (!name_.empty()) {
    auto found = columns_that(columns, [&](const Column& each) { return each.name == name_; });
    if (found.empty())
      found = columns_that(columns, [&](const Column& each) { return is_named(each.name); });
    if (found.empty())
      found = columns_that(columns, [&](const Column& each) { return ends(each.name); });
    if (found.size() == 1) return found.front();
    throw refusal(fmt::format("{} \"{}\"", found.empty() ? "no column" : "several columns", name_));
  }
  if (columns.size() == 1 && columns.front().name.empty()) return 0;
  const auto found = columns_that(columns, &Column::is_candidate);
  if (found.empty()) throw refusal("no column that looks like ids");
  if (found.size() > 1) throw refusal("several columns that could hold the ids");
  const Column& column = columns[found.front()];
  if (names_an_id(column.name)) return found.front();
  const bool is_alone = columns.size() == 1 && kind_of_cell(column.name) != CellKind::id;
  if (!is_alone && !column.holds_clear_ids) throw refusal("no column that clearly holds ids");
  if (!is_alone) {
    complain(fmt::format("{}: reading column {}, since no other looks like ids", source,
                         label_of(columns, found.front())));
  }
  return found.front();
}

}  // namespace snowgun
