#include "control/config/table.h"

#include <toml++/toml.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <set>
#include <sstream>

#include "core/base/text.h"

namespace snowgun {

struct Table::Document {
  Path file;
  toml::table root;
};

struct Table::Node {
  const toml::node* node = nullptr;
};

namespace {

const toml::table& table_at(const void* table) {
  static const toml::table empty;
  return table == nullptr ? empty : *static_cast<const toml::table*>(table);
}

std::string plain_name(std::string_view name) {
  std::string plain = lower(trim(name));
  std::ranges::replace(plain, '-', '_');
  return plain;
}

// What word processors, web pages and DOS put into text is hard to see in it, so it is named.
std::string remedy_for(std::string_view line) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 8> strays{
      {{"“", "a curly quote"},
       {"”", "a curly quote"},
       {"‘", "a curly quote"},
       {"’", "a curly quote"},
       {"\xC2\xA0", "a no-break space"},
       {"\xE2\x80\x8B", "a zero-width space"},
       {"\x1A", "a Ctrl-Z"},
       {"\r", "a carriage return with no line feed"}}};
  for (const auto& [stray, name] : strays) {
    if (line.find(stray) == std::string_view::npos) continue;
    return fmt::format(
        "the line has {}, which is not read as anything else; retype the line with plain quotes "
        "and spaces",
        name);
  }
  return "write UTF-8 TOML, with text in quotes: key = \"value\"";
}

// The parser bounds nesting at 256, but recurses without bound over the dotted parts of keys. Each
// level of nesting can have a line of them, so the lines with many dots share one limit.
constexpr std::ptrdiff_t few_dots = 16;
constexpr std::ptrdiff_t most_dots = 8192;

toml::table parse_text(const std::string& text, const Path& file) {
  std::vector<std::string> lines;
  std::istringstream in(text);
  std::ptrdiff_t all_dots = 0;
  for (std::string line; std::getline(in, line); lines.push_back(line)) {
    if (line.size() > Table::max_line_size) {
      throw ConfigError("{}:{}: the line is longer than {} bytes; split it", file.string(),
                        lines.size() + 1, Table::max_line_size);
    }
    if (const auto dots = std::ranges::count(line, '.'); dots > few_dots) all_dots += dots;
    if (all_dots > most_dots) {
      throw ConfigError(
          "{}:{}: the lines that have over {} dots have over {} in all; write one value on each "
          "line",
          file.string(), lines.size() + 1, few_dots, most_dots);
    }
    if (line.ends_with('\r')) line.pop_back();
  }
  try {
    return toml::parse(text);
  } catch (const toml::parse_error& error) {
    lines.resize(std::max<std::size_t>(lines.size(), error.source().begin.line) + 1);
    std::size_t number = std::max<std::size_t>(error.source().begin.line, 1);
    if (error.description().find("utf-8") != std::string_view::npos) {
      // The parser blames the last good character, which may be the end of the line before.
      if (error.source().begin.column > lines[number - 1].size()) ++number;
      throw ConfigError("{}:{}: {} is not UTF-8; save the file as UTF-8", file.string(), number,
                        quote(lines[number - 1]));
    }
    throw ConfigError("{}:{}: {}: {}; {}", file.string(), number, quote(trim(lines[number - 1])),
                      printable(error.description()), remedy_for(lines[number - 1]));
  }
}

std::optional<std::string> text_of(const toml::node& node) {
  if (node.is_string()) return std::string(trim(node.as_string()->get()));
  if (node.is_integer()) return std::to_string(node.as_integer()->get());
  if (!node.is_value()) return std::nullopt;
  std::ostringstream out;
  out << toml::node_view(node);
  return out.str();
}

// 1.10 would become the name "1.1", or "1.1000000000000001", as the parser was built.
std::string as_a_fraction(const toml::node& node) {
  return fmt::format(
      "without quotes this is the number {0}; put text in quotes, and to keep what it has meant so "
      "far, write \"{0}\"",
      text_of(node).value_or(""));
}

}  // namespace

Table Table::load(const std::optional<Path>& file) {
  auto document = std::make_shared<Document>();
  if (file) {
    std::string text;
    try {
      text = read_file(*file, max_file_size);
    } catch (const Error& error) {
      throw ConfigError("{}; check the path of the configuration", error.what());
    }
    *document = {*file, parse_text(text, *file)};
  }
  const toml::table* root = &document->root;
  return {std::move(document), root, ""};
}

void Table::allow(const std::vector<std::string>& keys) const {
  std::set<std::string> seen;
  for (const auto& [key, node] : table_at(table_)) {
    const std::string written(key.str());
    if (std::ranges::find(keys, plain_name(written)) == keys.end()) {
      throw error(written, fmt::format("unknown key; did you mean \"{}\"? This table takes {}",
                                       nearest(written, keys), join(keys)));
    }
    if (!seen.insert(plain_name(written)).second) throw error(written, "given twice; remove one");
  }
}

Table::Node Table::find(const std::string& key) const {
  for (const auto& [written, node] : table_at(table_)) {
    if (written.str() == key || plain_name(written.str()) == key) return {&node};
  }
  return {};
}

bool Table::has(const std::string& key) const { return find(key).node != nullptr; }

bool Table::has_table(const std::string& key) const {
  const toml::node* node = find(key).node;
  return node != nullptr && node->is_table();
}

Table Table::table(const std::string& key) const {
  const toml::node* node = find(key).node;
  if (node != nullptr && !node->is_table()) {
    throw error(key, fmt::format("must be a table; write [{}{}] above its keys", name_, key));
  }
  return {document_, node != nullptr ? node->as_table() : nullptr, name_ + key + '.'};
}

std::vector<std::pair<std::string, Table>> Table::tables() const {
  std::vector<std::pair<std::string, Table>> all;
  for (const auto& [key, node] : table_at(table_)) {
    const std::string name(key.str());
    if (!node.is_table()) {
      throw error(name, fmt::format("must be in a named table; write [{}NAME] above it", name_));
    }
    all.emplace_back(name, Table(document_, node.as_table(), name_ + name + '.'));
  }
  return all;
}

std::optional<std::string> Table::text(const std::string& key) const {
  const toml::node* node = find(key).node;
  if (node != nullptr && node->is_floating_point()) throw error(key, as_a_fraction(*node));
  return value(key);
}

std::optional<std::string> Table::value(const std::string& key) const {
  const toml::node* node = find(key).node;
  if (node == nullptr) return std::nullopt;
  auto value = text_of(*node);
  if (!value) throw error(key, "takes one value, not a list or a table; remove the brackets");
  if (value->empty()) throw error(key, "is empty; give it a value, or remove the line");
  return value;
}

std::vector<std::string> Table::list(const std::string& key) const {
  const toml::node* node = find(key).node;
  if (node == nullptr) return {};
  const toml::array* array = node->as_array();
  if (array == nullptr) return {*text(key)};
  std::vector<std::string> values;
  for (const toml::node& item : *array) {
    const auto each = text_of(item);
    if (!each) throw error(key, "takes a flat list; remove the inner brackets");
    if (item.is_floating_point()) throw error(key, as_a_fraction(item));
    values.push_back(*each);
  }
  return values;
}

std::optional<std::uint64_t> Table::number(const std::string& key, std::uint64_t least,
                                           std::uint64_t most) const {
  const auto written = value(key);
  if (!written) return std::nullopt;
  // TOML takes 1e6 for a float.
  const auto* real = find(key).node->as_floating_point();
  constexpr double largest_exact = 1ULL << 53;
  const auto whole =
      real != nullptr && **real >= 0 && **real < largest_exact && **real == std::floor(**real)
          ? std::optional(static_cast<std::uint64_t>(**real))
          : to_unsigned(*written);
  if (!whole || *whole < least || *whole > most) {
    throw error(key, fmt::format("{} is not allowed; use a whole number from {} to {}",
                                 quote(*written), least, most));
  }
  return whole;
}

std::optional<Nanos> Table::duration(const std::string& key, Nanos least, Nanos most) const {
  const auto written = value(key);
  if (!written) return std::nullopt;
  const Nanos span = at(key, [&] { return parse_duration(*written); });
  if (span < least || span > most) {
    throw error(key, fmt::format("{} is not allowed; use {} to {}", quote(*written),
                                 format_duration(least), format_duration(most)));
  }
  return span;
}

std::optional<std::size_t> Table::choice(const std::string& key,
                                         const std::vector<std::string>& names) const {
  const auto written = text(key);
  if (!written) return std::nullopt;
  const auto found = std::ranges::find(names, plain_name(*written));
  if (found == names.end()) {
    throw error(key, fmt::format("{} is not known; use one of {}", quote(*written), join(names)));
  }
  return found - names.begin();
}

std::optional<Path> Table::path(const std::string& key) const {
  const auto written = text(key);
  if (!written) return std::nullopt;
  // A file's name may end in a blank, so to drop one would be a guess.
  if (const auto* exact = find(key).node->as_string(); exact != nullptr && **exact != *written) {
    throw error(key, fmt::format("{} starts or ends with a blank; write {}", quote(**exact),
                                 quote(*written)));
  }
  return at(key, [&] { return resolve(*written); });
}

Path Table::resolve(const std::string& path) const {
  if (path.starts_with('~')) throw ConfigError("\"~\" is not expanded; write the whole path");
  // The system would cut the path short at a zero byte.
  if (without_controls(path) != path) {
    throw ConfigError(
        "{} has a control character; if you mean a backslash, write the path in 'single quotes'",
        quote(path));
  }
  return document_->file.parent_path() / path;
}

ConfigError Table::error(const std::string& key, std::string_view problem) const {
  const toml::node* node = has(key) ? find(key).node : &table_at(table_);
  std::string name = name_ + key;
  if (name.ends_with('.')) name.pop_back();
  if (document_->file.empty()) return ConfigError("{}", problem);
  return ConfigError("{}:{}: {}: {}", document_->file.string(),
                     std::max<std::size_t>(node->source().begin.line, 1), printable(name), problem);
}

}  // namespace snowgun
