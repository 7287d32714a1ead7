// A file or a pipe as UTF-8, a line or a byte at a time. It never waits for more than was asked
// for, and flushes the output first, so that a command answers each line of a slow pipe.
#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>

#include "control/os/text_decoder.h"

namespace snowgun {

// Of a line, a row or a JSON value: what must be held at once.
inline constexpr std::size_t max_record_bytes = 1 << 20;
inline constexpr std::size_t max_id_bytes = 1024;

class TextInput {
 public:
  TextInput(std::string name, int descriptor) : name_(std::move(name)), descriptor_(descriptor) {}

  // Without its end, which is LF, CRLF or CR. It lasts until the next call. Throws Error for a line
  // of over max_record_bytes.
  std::optional<std::string_view> next_line();

  // The byte that far ahead, or nothing past the end.
  std::optional<char> peek(std::size_t ahead = 0) {
    while (at_ + ahead >= buffer_.size()) {
      if (!read_more()) return std::nullopt;
    }
    return buffer_[at_ + ahead];
  }
  bool has_at(std::size_t ahead, std::string_view text);

  // Whether more input, or its end, is there within `patience`, which is lessened by the wait.
  [[nodiscard]] bool has_more_within(std::chrono::milliseconds& patience) const;

  // Passes a byte that peek() has shown.
  void skip() noexcept {
    const char letter = buffer_[at_++];
    lines_ended_ += letter == '\r' || (letter == '\n' && !after_return_) ? 1 : 0;
    after_return_ = letter == '\r';
  }

  // The number of the line that next_line() gave last.
  [[nodiscard]] std::size_t lines_ended() const noexcept { return lines_ended_; }
  [[nodiscard]] const std::string& name() const noexcept { return name_; }

 private:
  bool read_more();

  std::string name_;
  int descriptor_;
  TextDecoder decoder_;
  std::string chunk_ = std::string(1 << 16, '\0');
  std::string buffer_;
  std::size_t at_ = 0;
  std::size_t lines_ended_ = 0;
  bool after_return_ = false;
  bool has_ended_ = false;
};

}  // namespace snowgun
