// Turns saved text into UTF-8, a piece at a time. UTF-16 in either byte order is converted, and
// anything else passes as it is.
#pragma once

#include <iconv.h>

#include <string>
#include <string_view>

namespace snowgun {

class TextDecoder {
 public:
  TextDecoder() = default;
  TextDecoder(const TextDecoder&) = delete;
  TextDecoder& operator=(const TextDecoder&) = delete;
  ~TextDecoder();

  // The first two bytes decide the encoding. The result lasts until the next call, and no longer
  // than `bytes`. Throws Error if this system cannot convert UTF-16.
  std::string_view decode(std::string_view bytes);

  // Whether the bytes so far end in the middle of a character.
  [[nodiscard]] bool is_cut_short() const noexcept { return !unconverted_.empty(); }
  // Whether half of a surrogate pair stood alone. It was written as "?".
  [[nodiscard]] bool saw_damage() const noexcept { return saw_damage_; }

 private:
  void choose_encoding(std::string_view first_bytes);

  bool chosen_ = false;
  iconv_t converter_ = nullptr;
  std::string unconverted_;
  std::string converted_;
  bool saw_damage_ = false;
};

bool is_utf8(std::string text);

}  // namespace snowgun
