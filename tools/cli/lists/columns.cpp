#include "tools/cli/lists/columns.h"

#include <algorithm>
#include <functional>
#include <regex>

#include "core/base/errors.h"
#include "core/base/text.h"
#include "core/ids/recognise.h"
#include "tools/common/output.h"

namespace snowgun {
namespace {

constexpr std::size_t most_columns_listed = 40;
constexpr std::size_t longest_name = 80;

bool is_alphanumeric(unsigned char letter) { return std::isalnum(letter) != 0; }

// Unlike quote(), it leaves a name in any language readable, so that it can be typed back.
std::string label_of(const std::vector<Column>& columns, std::size_t index) {
  const Column& column = columns[index];
  if (column.name.empty()) return fmt::format("{} (such as {})", index + 1, quote(column.example));
  return fmt::format("{} \"{}\"", index + 1, column.name.substr(0, longest_name));
}

template <class Test>
std::vector<std::size_t> columns_that(const std::vector<Column>& columns, Test passes) {
  std::vector<std::size_t> found;
  for (std::size_t i = 0; i < columns.size(); ++i) {
    if (passes(columns[i])) found.push_back(i);
  }
  return found;
}

}  // namespace

std::string_view bare_id(std::string_view text) {
  if (text.empty() || (is_alphanumeric(text.front()) && is_alphanumeric(text.back()))) return text;
  for (std::size_t before = 0; before != text.size();) {
    before = text.size();
    text = trim(text);
    // "=" and a lone apostrophe are how spreadsheets keep a long number as text.
    if (text.starts_with("=\"")) text.remove_prefix(1);
    for (const std::string_view wrapper : {"\"", "'", "“", "”", "‘", "’", ",", ";", "\x1A", "`"}) {
      if (text.starts_with(wrapper)) text.remove_prefix(wrapper.size());
      if (text.ends_with(wrapper)) text.remove_suffix(wrapper.size());
    }
  }
  return text;
}

std::string_view without_prefix(std::string_view text) {
  const std::size_t end = text.rfind('_');
  return end != std::string_view::npos && is_prefix(text.substr(0, end)) ? text.substr(end + 1)
                                                                         : text;
}

bool is_id(std::string_view cell) {
  return cell.find_first_of("0123456789") != std::string_view::npos && is_recognised(cell);
}

bool is_long_id(std::string_view cell) {
  const std::string_view body = without_prefix(cell);
  return body.size() >= (to_unsigned(body) ? 15U : 11U) && is_id(cell);
}

bool names_ids(std::string_view heading) {
  static const std::regex word("key|code|([^:]*[ ._-])?(u?u?id|guid|ulid|ksuid|typeid)s?");
  static const std::regex joined("[^:]*[a-z]I[dD]s?");
  return heading.size() <= longest_name &&
         (std::regex_match(lower(heading), word) || std::regex_match(std::string(heading), joined));
}

bool is_same_name(std::string_view one, std::string_view other) {
  const auto plain = [](std::string_view name) {
    std::string letters = lower(name);
    std::erase_if(letters, [](char each) { return each == ' ' || each == '_' || each == '-'; });
    return letters;
  };
  return plain(one) == plain(other);
}

void Column::see(std::string_view value) {
  if (value.empty() || value == "NULL") return;
  if (example.empty()) example = value.substr(0, longest_name + 1);
  lead_of_words += value.size() == example.size() && !is_recognised(value) ? 1 : -1;
  has_ids = has_ids || is_id(value);
  has_long_ids = has_long_ids || is_long_id(value);
  const std::string_view body = without_prefix(value);
  has_only_codes = has_only_codes && value.size() == example.size() && body.size() >= 4 &&
                   std::ranges::all_of(body, is_alphanumeric);
}

bool Column::could_hold_ids() const {
  return has_ids || names_ids(name) || (has_only_codes && !example.empty());
}

std::vector<std::size_t> columns_meant(const std::vector<Column>& columns, std::string_view asked) {
  if (const auto number = to_unsigned(asked); number && *number - 1 < columns.size())
    return {*number - 1};
  auto found = columns_that(columns, [&](const Column& each) { return each.name == asked; });
  if (found.empty())
    found =
        columns_that(columns, [&](const Column& each) { return is_same_name(each.name, asked); });
  if (!found.empty()) return found;
  return columns_that(
      columns, [&](const Column& each) { return lower(each.name).ends_with('.' + lower(asked)); });
}

std::size_t choose_column(const std::vector<Column>& columns,
                          const std::optional<std::string>& asked, const std::string& source) {
  const auto refusal = [&](const std::string& why) {
    std::vector<std::string> labels(std::min(columns.size(), most_columns_listed));
    for (std::size_t i = 0; i < labels.size(); ++i) labels[i] = label_of(columns, i);
    return ConfigError("{} has {}; choose with --column NAME_OR_NUMBER among {}{}", source, why,
                       join(labels), labels.size() < columns.size() ? ", and more" : "");
  };
  if (asked) {
    const auto meant = columns_meant(columns, *asked);
    if (meant.size() == 1) return meant.front();
    throw refusal(
        fmt::format("{} \"{}\"", meant.empty() ? "no column" : "several columns", *asked));
  }
  if (columns.size() == 1 && columns.front().name.empty()) return 0;
  const auto found = columns_that(columns, std::mem_fn(&Column::could_hold_ids));
  if (found.size() > 1) throw refusal("several columns that could hold the ids");
  if (found.empty() || !(columns[found[0]].has_long_ids || names_ids(columns[found[0]].name)))
    throw refusal("no column that clearly holds ids");
  complain(fmt::format("{}: reading column {}", source, label_of(columns, found.front())));
  return found.front();
}

}  // namespace snowgun
