// Reads the ids of JSON, or of several documents one after another, without holding it whole.
// A value's column is the path of keys that leads to it, such as "users.id". An array adds nothing
// to the path, unless it is inside another: then its places are numbered. Documents and the
// elements of arrays are rows, and each row on the way to the column must have it.
#include <cstring>
#include <nlohmann/json.hpp>
#include <unordered_map>

#include "core/base/json_depth.h"
#include "tools/cli/lists/columns.h"
#include "tools/cli/lists/id_list.h"
#include "tools/cli/lists/text_input.h"
#include "tools/common/output.h"

namespace snowgun {
namespace {

constexpr std::size_t sample_values = 1000;
constexpr std::size_t longest_key = 256;

// Holds the first values until it is clear which column has the ids, and then passes those on.
class JsonColumns {
 public:
  enum class Kind : std::uint8_t { value, nothing, row_start, row_end };

  explicit JsonColumns(IdList& list) : list_(list) {}

  void add(Kind kind, const std::string& written, std::size_t line, std::string_view value = "") {
    const std::string path = lower(written);
    if (kind == Kind::value && chosen_ != path && !(chosen_ && asked_)) see(written, value);
    if (chosen_) return pass_on(kind, path, line, value);
    held_.push_back({kind, path, line, std::string(value.substr(0, 1025))});
    const bool is_asked = kind == Kind::value && asked_ && path == lower(*asked_);
    // A key may first come after the sample. It is then known only by its whole path.
    const bool is_full = values_ == sample_values || held_.size() == 100 * sample_values;
    if (is_full && asked_ && columns_meant(columns_, *asked_).empty()) see(*asked_, "");
    if (is_asked || is_full) choose();
  }

  void choose() {
    if (chosen_) return;
    chosen_ =
        columns_.empty() ? "" : lower(columns_[choose_column(columns_, asked_, list_.source)].name);
    for (const Held& each : std::exchange(held_, {})) {
      if (!columns_.empty()) pass_on(each.kind, each.path, each.line, each.value);
    }
  }

 private:
  struct Held {
    Kind kind;
    std::string path;
    std::size_t line;
    std::string value;
  };

  void see(const std::string& path, std::string_view value) {
    const auto [found, is_new] = indexes_.try_emplace(lower(path), columns_.size());
    if (is_new) columns_.push_back({path});
    if (columns_.size() > max_columns)
      throw Error("{} has more than {} different keys", list_.source, max_columns);
    ++values_;
    Column& column = columns_[found->second];
    if (chosen_ && !column.example.empty()) return;
    column.see(value);
    // A second column of ids may come at any point, and makes it a choice after all.
    if (chosen_ && column.could_hold_ids()) choose_column(columns_, asked_, list_.source);
  }

  // The end of a path is enough only if no other path ends so, however late that comes.
  void see_another(const std::string& path) {
    const auto ends_as = [](std::string_view whole, std::string_view end) {
      return whole.ends_with(end) && (whole == end || whole[whole.size() - end.size() - 1] == '.');
    };
    const std::string name = lower(asked_.value_or(*chosen_));
    if (!ends_as(path, name) || !ends_as(*chosen_, name)) return;
    if (name != chosen_) {
      throw ConfigError("{} has several columns {}; give --column the whole path, such as {} or {}",
                        list_.source, quote(name), quote(*chosen_), quote(path));
    }
    if (!std::exchange(has_named_another_, true))
      complain(
          fmt::format("{}: reading column {}, and not {}", list_.source, quote(name), quote(path)));
  }

  void pass_on(Kind kind, const std::string& path, std::size_t line, std::string_view value) {
    const std::string_view chosen = *chosen_;
    if (kind == Kind::value && path != chosen) see_another(path);
    if (!chosen.starts_with(path)) return;
    if (!path.empty() && chosen.size() > path.size() && chosen[path.size()] != '.') return;
    if (kind == Kind::row_start) {
      is_answered_ = false;
    } else if (kind == Kind::row_end) {
      if (!std::exchange(is_answered_, true)) list_.reject(line, "the row has no " + quote(chosen));
    } else if (chosen == path || kind == Kind::nothing) {
      is_answered_ = true;
      if (kind == Kind::value) list_.take(line, value);
    }
  }

  IdList& list_;
  const std::optional<std::string>& asked_ = list_.flags.column;
  std::vector<Column> columns_;
  std::unordered_map<std::string, std::size_t> indexes_;
  std::vector<Held> held_;
  std::size_t values_ = 0;
  std::optional<std::string> chosen_;  // in small letters, as all paths are compared
  bool has_named_another_ = false;     // whose path ends as the chosen one does
  bool is_answered_ = true;            // the row has given an id, a null or an empty array
};

// Takes the parser's events, and gives it its bytes.
class JsonReader {
 public:
  using enum JsonColumns::Kind;

  JsonReader(TextInput& input, JsonColumns& columns) : input_(input), columns_(columns) {}

  // An input iterator. Any that is compared with the end asks the input.
  struct Bytes {
    using iterator_category = std::input_iterator_tag;
    using value_type = char;
    using difference_type = std::ptrdiff_t;
    using pointer = const char*;
    using reference = char;

    char operator*() const { return reader->input_.peek(); }
    void operator++() const { reader->pass_byte(); }
    bool operator==(const Bytes&) const { return **this == 0; }

    JsonReader* reader;
  };

  bool null() { return scalar("", true); }
  bool boolean(bool) { return scalar("true or false"); }
  bool number_integer(std::int64_t number) { return scalar(std::to_string(number)); }
  bool number_unsigned(std::uint64_t number) { return scalar(std::to_string(number)); }
  // As written, since a double has lost digits.
  bool number_float(double, const std::string& text) { return scalar(text); }
  bool string(const std::string& text) { return scalar(bare_id(text)); }
  static bool binary(const nlohmann::json::binary_t&) { return true; }
  bool start_object(std::size_t) { return open(false); }
  bool start_array(std::size_t) { return open(true); }
  bool end_object() { return close(); }
  bool end_array() { return close(); }

  bool key(const std::string& name) {
    held_bytes_ = 0;
    // MongoDB wraps a value in its type: {"$numberLong": "5"}.
    const bool is_type = name.starts_with("$number") || name == "$uuid";
    name_place(is_type ? "" : name.substr(0, longest_key));
    return true;
  }

  bool parse_error(std::size_t, const std::string&, const std::exception& error) {
    // Its own count of lines starts again with each document.
    const std::string_view what = error.what();
    fail(fmt::format("the JSON is not well formed:{}", what.substr(what.find(": ") + 1, 200)));
  }

 private:
  struct Level {
    std::size_t path_size;
    bool is_array;
    bool is_numbered;
    std::size_t places = 0;
  };

  [[noreturn]] void fail(std::string_view why) {
    try {
      columns_.choose();
    } catch (const ConfigError&) {
      // Which column was meant matters less than this fault.
    }
    throw Error("{}:{}: {}", input_.name, line_, why);
  }

  // The parser keeps every byte since the last string or number.
  void pass_byte() {
    if (input_.peek() > ' ') line_ = input_.lines_ended + 1;
    input_.skip();
    if (++held_bytes_ > max_record_bytes) fail("no string or number ends within 1 MiB");
  }

  void name_place(const std::string& name) {
    path_.resize(levels_.back().path_size);
    path_.append(path_.empty() || name.empty() ? "" : ".").append(name);
  }

  [[nodiscard]] bool is_at_row() const {
    return levels_.empty() || (levels_.back().is_array && !levels_.back().is_numbered);
  }

  void enter() {
    if (!levels_.empty() && levels_.back().is_array) {
      const std::size_t place = ++levels_.back().places;
      name_place(levels_.back().is_numbered ? std::to_string(place) : "");
    }
    if (is_at_row()) columns_.add(row_start, path_, line_);
  }

  bool leave() {
    if (is_at_row()) columns_.add(row_end, path_, line_);
    if (levels_.empty()) {
      ++documents_;
      held_bytes_ = 0;
    }
    return true;
  }

  bool scalar(std::string_view text, bool is_null = false) {
    enter();
    if (path_.empty() && !levels_.empty() && documents_ > 0) {
      fail(
          "one array follows another, and they could be rows or batches; join batches in one "
          "array, or put the rows in an outer array and use --column");
    }
    if (is_null) columns_.add(nothing, path_, line_);
    if (!is_null) held_bytes_ = 0;
    columns_.add(value, path_, line_, text);
    return leave();
  }

  bool open(bool is_array) {
    if (levels_.size() == max_json_depth)
      fail(fmt::format("the JSON is nested more than {} deep", max_json_depth));
    enter();
    levels_.push_back(
        {path_.size(), is_array, is_array && !levels_.empty() && levels_.back().is_array});
    return true;
  }

  bool close() {
    path_.resize(levels_.back().path_size);
    if (levels_.back().is_array && levels_.back().places == 0) columns_.add(nothing, path_, line_);
    levels_.pop_back();
    return leave();
  }

  TextInput& input_;
  JsonColumns& columns_;
  std::vector<Level> levels_;
  std::string path_;
  std::size_t line_ = 1;  // of the last byte that was not white space
  std::size_t held_bytes_ = 0;
  std::size_t documents_ = 0;
};

// Where the next token is, past white space, byte order marks, comments and Markdown's fences.
std::size_t next_token(TextInput& input, std::size_t at) {
  for (bool in_remark = false; at < max_record_bytes && input.peek(at) != 0; ++at) {
    const char letter = input.peek(at);
    in_remark = letter != '\n' &&
                (in_remark || ((letter == '`' || letter == '/') && input.peek(at + 1) == letter));
    if (!in_remark && std::strchr(" \t\n;\x1A\xEF\xBB\xBF", letter) == nullptr) break;
  }
  return at;
}

}  // namespace

bool read_json(TextInput& input, IdList& list) {
  std::size_t at = next_token(input, 0);
  // JavaScript's "name = [", as in Twitter's archives.
  std::size_t name_end = at;
  while (name_end < at + longest_key && std::strchr("\n=,;\t|{[", input.peek(name_end)) == nullptr)
    ++name_end;
  if (input.peek(name_end) == '=') at = next_token(input, name_end + 1);
  // A UUID may be in braces, and a title in brackets.
  const char first = input.peek(at);
  if ((first != '{' && first != '[') ||
      std::strchr(first == '{' ? "\"}" : "\"{[]-0123456789n",
                  input.peek(next_token(input, at + 1))) == nullptr)
    return false;
  JsonColumns columns(list);
  JsonReader reader(input, columns);
  const JsonReader::Bytes bytes{&reader};
  for (; input.peek(at) != 0; at = next_token(input, 0)) {
    while (at-- > 0) input.skip();
    nlohmann::json::sax_parse(bytes, bytes, &reader, nlohmann::json::input_format_t::json,
                              /*strict=*/false, /*ignore_comments=*/true);
  }
  columns.choose();
  return true;
}

}  // namespace snowgun
