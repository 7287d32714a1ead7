#include "tools/cli/lists/id_list.h"

#include <fcntl.h>

#include <algorithm>
#include <array>
#include <utility>

#include "control/os/files.h"
#include "control/os/text_decoder.h"
#include "core/base/text.h"
#include "tools/common/output.h"

namespace snowgun {
namespace {

constexpr std::size_t max_complaints = 100;
constexpr std::size_t endless_line = 1 << 20;

bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

std::string_view bare_id(std::string_view text) {
  if (!text.empty() && is_digit(text.front()) && is_digit(text.back())) return text;
  // "=" and a lone apostrophe are how spreadsheets keep a long number as text.
  constexpr std::array<std::string_view, 10> wrappers{"\"", "'", "“", "”",    "‘",
                                                      "’",  ",", ";", "\x1A", "`"};
  if (text.starts_with("=\"")) text.remove_prefix(1);
  for (std::size_t before = 0; before != text.size();) {
    before = text.size();
    text = trim(text);
    for (const std::string_view wrapper : wrappers) {
      if (text.starts_with(wrapper)) text.remove_prefix(wrapper.size());
      if (text.ends_with(wrapper)) text.remove_suffix(wrapper.size());
    }
  }
  return text;
}

bool is_heading(std::string_view text) {
  const std::string name = lower(text);
  return name == "id" || name == "ids" || name == "uuid" || name.ends_with("_id") ||
         name.ends_with(" id");
}

class LineReader {
 public:
  LineReader(std::string name, const OnId& on_id, std::size_t& invalid)
      : name_(std::move(name)), on_id_(on_id), invalid_(invalid) {}

  void read_from(int descriptor) {
    std::vector<char> chunk(1 << 16);
    for (ssize_t size = 0; (size = read(descriptor, chunk.data(), chunk.size())) != 0;) {
      if (size < 0 && errno != EINTR) throw FileError("read", name_);
      if (size > 0) split_lines(decoder_.decode({chunk.data(), static_cast<std::size_t>(size)}));
      flush_output();
    }
    if (decoder_.is_cut_short()) throw Error("{} is damaged UTF-16; save it as UTF-8", name_);
    take_line(partial_);
  }

  void take_line(std::string_view line) {
    ++number_;
    const std::string_view id = bare_id(line);
    if (id.empty() || (!std::exchange(seen_text_, true) && is_heading(id))) return;
    try {
      if (line.size() > max_id_line)
        throw InvalidId(
            fmt::format("the line is longer than {} bytes; put one id on each line", max_id_line));
      on_id_(id);
    } catch (const InvalidId& error) {
      if (++invalid_ <= max_complaints)
        complain(fmt::format("{}:{}: {}", name_, number_, error.what()));
      if (invalid_ == max_complaints + 1) complain("further invalid ids are only counted");
    }
  }

 private:
  void split_lines(std::string_view text) {
    while (!text.empty()) {
      if (std::exchange(after_return_, false) && text.front() == '\n') {
        text.remove_prefix(1);
        continue;
      }
      const auto* end =
          std::ranges::find_if(text, [](char each) { return each == '\n' || each == '\r'; });
      const std::string_view piece(text.begin(), end);
      if (partial_.size() + piece.size() > endless_line) {
        throw Error("{}:{}: the line does not end within 1 MiB, and may have only {} bytes", name_,
                    number_ + 1, max_id_line);
      }
      if (end == text.end()) {
        partial_ += piece;
        return;
      }
      take_line(partial_.empty() ? piece : std::string_view(partial_.append(piece)));
      partial_.clear();
      after_return_ = *end == '\r';
      text.remove_prefix(piece.size() + 1);
    }
  }

  std::string name_;
  const OnId& on_id_;
  std::size_t& invalid_;
  std::size_t number_ = 0;
  TextDecoder decoder_;
  std::string partial_;
  bool after_return_ = false;
  bool seen_text_ = false;
};

}  // namespace

std::size_t read_id_files(const std::vector<std::string>& files, const OnId& on_id) {
  std::size_t invalid = 0;
  for (const std::string& name : files.empty() ? std::vector<std::string>{"-"} : files) {
    const File file(name == "-" ? dup(STDIN_FILENO) : open(name.c_str(), O_RDONLY | O_CLOEXEC));
    if (!file) throw FileError("read", name);
    LineReader(name == "-" ? "standard input" : name, on_id, invalid).read_from(file.get());
  }
  return invalid;
}

std::size_t read_id_arguments(const std::vector<std::string>& arguments, const OnId& on_id,
                              bool exact) {
  if (arguments.empty() || arguments == std::vector<std::string>{"-"})
    return read_id_files({}, on_id);
  std::size_t invalid = 0;
  for (const std::string& argument : arguments) {
    try {
      on_id(exact ? argument : bare_id(argument));
    } catch (const InvalidId& error) {
      ++invalid;
      complain(error.what());
    }
  }
  return invalid;
}

}  // namespace snowgun
