#include "tools/cli/lists/json_reader.h"

#include <nlohmann/json.hpp>
#include <unordered_map>

#include "core/base/errors.h"
#include "core/base/json_depth.h"
#include "core/base/text.h"
#include "tools/cli/lists/cells.h"
#include "tools/cli/lists/rows.h"

namespace snowgun {
namespace {

constexpr std::size_t sample_values = 1000;
constexpr std::size_t samples_per_column = 64;
constexpr std::size_t longest_key = 256;
constexpr std::size_t longest_reason = 200;

// How far the next document is, past white space, byte order marks, comments and code fences.
std::size_t gap_at(TextInput& input, std::size_t start) {
  std::size_t at = start;
  bool in_remark = false;
  for (; at < max_record_bytes && input.peek(at); ++at) {
    const char letter = input.peek(at).value_or('\0');
    in_remark = letter != '\n' && letter != '\r' &&
                (in_remark || input.has_at(at, "```") || input.has_at(at, "//"));
    if (input.has_at(at, "\xEF\xBB\xBF")) {
      at += 2;
    } else if (!in_remark &&
               std::string_view(" \t\r\n\x1A").find(letter) == std::string_view::npos) {
      break;
    }
  }
  return at - start;
}

// Gathers each column's values until it is clear which has the ids, and then passes those on.
class ValueRouter {
 public:
  ValueRouter(const ColumnChoice& choice, const std::string& source, IdSink& sink)
      : choice_(choice), source_(source), sink_(sink) {}

  void add(const std::string& path, std::size_t line, std::string_view value) {
    const bool is_chosen = chosen_ && path == columns_[*chosen_].name;
    if (chosen_ && choice_.is_stated() && !is_chosen) return;
    const std::size_t index = is_chosen ? *chosen_ : column_at(path);
    Tally& tally = tallies_[index];
    if (std::exchange(tally.last_document, documents_) != documents_ && ++tally.documents > 1 &&
        path.empty()) {
      throw Error(
          "{}:{}: one array follows another, and they could be rows or batches; join batches in "
          "one array, or put the rows in an outer array and use --column",
          source_, line);
    }
    if (is_chosen) return pass_on(line, value);
    Column& column = columns_[index];
    if (!value.empty() && tally.samples++ < samples_per_column) {
      const CellKind kind = kind_of_cell(value);
      column.sample(value, kind == CellKind::id || kind == CellKind::numbered_word);
    }
    // A second column of ids may come at any point, and makes it a choice after all.
    if (chosen_) return column.is_candidate() ? choose() : void();

    const bool is_stated = index + 1 == choice_.number() || choice_.is_named(path);
    if (choice_.is_stated() && !is_stated && !choice_.ends(path)) return;
    held_.push_back({index, line, std::string(value.substr(0, max_id_bytes + 1))});
    if (is_stated || held_.size() == sample_values) choose();
  }

  void start_document() noexcept { ++documents_; }

  void pass_on_held() {
    if (!chosen_ && !columns_.empty()) choose();
  }

  void finish() {
    pass_on_held();
    if (!chosen_ || tallies_[*chosen_].documents == documents_) return;
    complain(fmt::format("{}: {} of its {} documents have no {}", source_,
                         documents_ - tallies_[*chosen_].documents, documents_,
                         quote(columns_[*chosen_].name)));
  }

 private:
  struct Tally {
    std::size_t samples = 0;
    std::size_t documents = 0;  // that have the column
    std::size_t last_document = 0;
  };

  struct Held {
    std::size_t column;
    std::size_t line;
    std::string value;
  };

  std::size_t column_at(const std::string& path) {
    const auto [found, is_new] = indexes_.try_emplace(path, columns_.size());
    if (is_new) {
      if (columns_.size() == max_columns)
        throw Error("{} has more than {} different keys; ids are read only from values", source_,
                    max_columns);
      columns_.push_back({path});
      tallies_.emplace_back();
    }
    return found->second;
  }

  void choose() {
    chosen_ = choice_.among(columns_, source_);
    for (const Held& held : std::exchange(held_, {})) {
      if (held.column == chosen_) pass_on(held.line, held.value);
    }
  }

  void pass_on(std::size_t line, std::string_view value) {
    if (!value.empty()) sink_.take(line, value);
  }

  const ColumnChoice& choice_;
  const std::string& source_;
  IdSink& sink_;
  std::vector<Column> columns_;
  std::vector<Tally> tallies_;  // of each column
  std::size_t documents_ = 0;
  std::unordered_map<std::string, std::size_t> indexes_;
  std::vector<Held> held_;
  std::optional<std::size_t> chosen_;
};

// Takes the parser's events, and gives it its bytes.
class JsonReader {
 public:
  JsonReader(TextInput& input, ValueRouter& router) : input_(input), router_(router) {}

  // An input iterator. Any that is compared with the end asks the input.
  struct Bytes {
    using iterator_category = std::input_iterator_tag;
    using value_type = char;
    using difference_type = std::ptrdiff_t;
    using pointer = const char*;
    using reference = char;

    char operator*() const { return reader->input_.peek().value_or('\0'); }
    Bytes& operator++() {
      reader->pass_byte();
      return *this;
    }
    bool operator==(const Bytes&) const { return !reader->input_.peek(); }

    JsonReader* reader;
  };

  bool null() { return value(""); }
  bool boolean(bool truth) { return value(truth ? "true" : "false"); }
  bool number_integer(std::int64_t number) { return token(std::to_string(number)); }
  bool number_unsigned(std::uint64_t number) { return token(std::to_string(number)); }
  // As written, since a double has lost digits.
  bool number_float(double, const std::string& text) { return token(text); }
  bool string(const std::string& text) { return token(bare_id(text)); }
  bool binary(const nlohmann::json::binary_t&) { return value(""); }
  bool start_object(std::size_t) { return open(false); }
  bool start_array(std::size_t) { return open(true); }
  bool end_object() { return close(); }
  bool end_array() { return close(); }

  bool key(const std::string& name) {
    held_bytes_ = 0;
    name_place(std::string_view(name).substr(0, longest_key));
    return true;
  }

  bool parse_error(std::size_t, const std::string&, const std::exception& error) {
    // Its own count of lines starts again with each document.
    const std::string_view what = error.what();
    const std::size_t colon = what.find(": ");
    fail(fmt::format("the JSON is not well formed: {}",
                     what.substr(colon == std::string_view::npos ? 0 : colon + 2, longest_reason)));
  }

 private:
  struct Level {
    std::size_t path_size;
    bool is_array;
    bool is_row;
    std::size_t places = 0;
  };

  [[noreturn]] void fail(std::string_view why) {
    try {
      router_.pass_on_held();
    } catch (const ConfigError&) {
      // Which column was meant matters less than this fault.
    }
    throw Error("{}:{}: {}", input_.name(), line_, why);
  }

  // The parser keeps every byte since the last string or number.
  void pass_byte() {
    if (input_.peek() > ' ') line_ = input_.lines_ended() + 1;
    input_.skip();
    if (++held_bytes_ > max_record_bytes) fail("no string or number ends within 1 MiB");
  }

  void name_place(std::string_view name) {
    path_.resize(levels_.back().path_size);
    path_.append(path_.empty() ? "" : ".").append(name);
  }

  void enter_place() {
    if (levels_.empty()) {
      path_.clear();
      held_bytes_ = 0;
    } else if (levels_.back().is_row) {
      name_place(std::to_string(++levels_.back().places));
    } else if (levels_.back().is_array) {
      path_.resize(levels_.back().path_size);
    }
  }

  bool value(std::string_view text) {
    enter_place();
    router_.add(path_, line_, text);
    return true;
  }

  bool token(std::string_view text) {
    held_bytes_ = 0;
    return value(text);
  }

  bool open(bool is_array) {
    if (levels_.size() == max_json_depth)
      fail(fmt::format("the JSON is nested more than {} deep", max_json_depth));
    enter_place();
    levels_.push_back(
        {path_.size(), is_array, is_array && !levels_.empty() && levels_.back().is_array});
    return true;
  }

  bool close() {
    levels_.pop_back();
    return true;
  }

  TextInput& input_;
  ValueRouter& router_;
  std::vector<Level> levels_;
  std::string path_;
  std::size_t line_ = 1;  // of the last byte that was not white space
  std::size_t held_bytes_ = 0;
};

}  // namespace

bool starts_as_json(TextInput& input) {
  const std::size_t at = gap_at(input, 0);
  const char first = input.peek(at).value_or('\0');
  if (first != '{' && first != '[') return false;
  // A UUID may be in braces, and a title in brackets.
  const std::size_t next_at = at + 1 + gap_at(input, at + 1);
  const std::string_view may_follow = first == '{' ? "\"}" : "\"{[]-0123456789";
  return may_follow.find(input.peek(next_at).value_or('"')) != std::string_view::npos ||
         input.has_at(next_at, "null");
}

void read_json(TextInput& input, const ColumnChoice& choice, IdSink& sink) {
  ValueRouter router(choice, input.name(), sink);
  JsonReader reader(input, router);
  const JsonReader::Bytes bytes{&reader};
  for (;;) {
    for (std::size_t gap = gap_at(input, 0); gap > 0; --gap) input.skip();
    if (!input.peek()) return router.finish();
    router.start_document();
    nlohmann::json::sax_parse(bytes, bytes, &reader, nlohmann::json::input_format_t::json,
                              /*strict=*/false, /*ignore_comments=*/true);
  }
}

}  // namespace snowgun
