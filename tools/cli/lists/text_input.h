// A file or a pipe as UTF-8 with LF line ends, a line or a byte at a time. It never waits for more
// than was asked for, and flushes the output first, so that a command answers a slow pipe.
#pragma once

#include <unicode/ucnv.h>

#include <array>
#include <optional>
#include <string>
#include <string_view>

#include "control/os/files.h"

namespace snowgun {

// Of a line, a row or a JSON value: what must be held at once.
inline constexpr std::size_t max_record_bytes = 1 << 20;

class TextInput {
 public:
  // "-" is standard input.
  explicit TextInput(const std::string& path);

  // Without its end. It lasts until the next call.
  std::optional<std::string_view> next_line();

  // The byte that far ahead, or 0 past the end. Text has no 0 of its own.
  char peek(std::size_t ahead = 0) {
    while (at_ + ahead >= text_.size()) {
      if (!read_more()) return 0;
    }
    return text_[at_ + ahead];
  }
  // Passes a byte that peek() has shown.
  void skip() noexcept { lines_ended += text_[at_++] == '\n' ? 1 : 0; }

  const std::string name;
  std::size_t lines_ended = 0;

 private:
  bool read_more();
  std::string decode(std::string_view bytes);

  File file_;
  icu::LocalUConverterPointer from_, to_;
  std::array<UChar, 1024> pivot_{};
  UChar* pivot_read_ = pivot_.data();
  UChar* pivot_written_ = pivot_.data();
  std::string text_;
  std::size_t at_ = 0;
  bool after_return_ = false;
  bool has_ended_ = false;
  bool is_in_first_line_ = true;
  bool is_binary_ = false;
};

}  // namespace snowgun
