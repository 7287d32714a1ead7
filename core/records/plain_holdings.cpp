#include "core/records/plain_holdings.h"

#include <fmt/compile.h>

#include <algorithm>
#include <charconv>

namespace snowgun {
namespace {

constexpr std::string_view holdings_field = R"(,"holdings":[)";

bool is_plain_letter(char letter) {
  return (letter >= '0' && letter <= '9') || (letter >= 'a' && letter <= 'z');
}

// Where the list's first holding would be. It must be the only such field, and in no inner object.
std::optional<std::size_t> start_of_holdings(std::string_view text) {
  const std::size_t at = text.find(holdings_field);
  if (at == std::string_view::npos || text.rfind('{', at) != 0) return std::nullopt;
  return at + holdings_field.size();
}

class HoldingsReader {
 public:
  explicit HoldingsReader(std::string_view text) : rest(text) {}

  bool skip(std::string_view expected) {
    const bool is_there = rest.starts_with(expected);
    if (is_there) rest.remove_prefix(expected.size());
    return is_there;
  }

  bool read(Holding& holding) {
    std::int64_t ceiling = 0;
    if (!skip(R"({"ceiling":")") || !read_number(ceiling) || !skip(R"(","owner":")")) return false;
    holding.ceiling = UnixTime(Nanos(ceiling));
    holding.owner.assign(rest.begin(), std::ranges::find_if_not(rest, is_plain_letter));
    rest.remove_prefix(holding.owner.size());
    return skip(R"(","range":{"count":)") && read_number(holding.range.count) &&
           skip(R"(,"first":)") && read_number(holding.range.first) && skip("}}");
  }

  std::string_view rest;

 private:
  template <class Number>
  bool read_number(Number& number) {
    const auto [end, error] = std::from_chars(rest.begin(), rest.end(), number);
    const std::size_t digits = end - rest.begin();
    if (error != std::errc{} || rest.front() == '-' || (rest.front() == '0' && digits > 1))
      return false;
    rest.remove_prefix(digits);
    return true;
  }
};

}  // namespace

std::optional<SplitRecord> split_plain_holdings(std::string_view text) {
  const auto start = start_of_holdings(text);
  if (!start) return std::nullopt;
  SplitRecord record;
  HoldingsReader reader(text.substr(*start));
  do {
    if (!reader.read(record.holdings.emplace_back())) return std::nullopt;
  } while (reader.skip(","));
  // A later field could have the same name, however it is spelt.
  if (!reader.rest.starts_with(']') || reader.rest.find("holdings") != std::string_view::npos ||
      reader.rest.find("\\u") != std::string_view::npos) {
    return std::nullopt;
  }
  record.rest.append(text.substr(0, *start)).append(reader.rest);
  return record;
}

std::optional<std::string> join_plain_holdings(const SplitRecord& record) {
  const auto start = start_of_holdings(record.rest);
  if (!start) return std::nullopt;
  std::string text = record.rest.substr(0, *start);
  for (const Holding& each : record.holdings) {
    if (!each.unknown.empty() || !std::ranges::all_of(each.owner, is_plain_letter))
      return std::nullopt;
    if (text.size() > *start) text += ',';
    fmt::format_to(
        std::back_inserter(text),
        FMT_COMPILE(R"({{"ceiling":"{}","owner":"{}","range":{{"count":{},"first":{}}}}})"),
        each.ceiling.time_since_epoch().count(), each.owner, each.range.count, each.range.first);
  }
  return text.append(record.rest, *start);
}

}  // namespace snowgun
