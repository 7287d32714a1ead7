#include "control/os/text_decoder.h"

#include <cstdint>

#include "core/base/errors.h"

namespace snowgun {

TextDecoder::~TextDecoder() {
  if (converter_ != nullptr) iconv_close(converter_);
}

// UTF-16 shows in its byte order mark, or else in the zero half of its first character.
void TextDecoder::choose_encoding(std::string_view first_bytes) {
  chosen_ = true;
  const char first = first_bytes[0];
  const bool low_first = first == '\xFF' || first_bytes.find('\0') == 1;
  const bool high_first = first == '\xFE' || first_bytes.find_first_not_of('\0') == 1;
  if (!low_first && !high_first) return;
  iconv_t opened = iconv_open("UTF-8", high_first ? "UTF-16BE" : "UTF-16LE");
  if (reinterpret_cast<std::intptr_t>(opened) == -1)
    throw Error("this system cannot convert UTF-16: {}; save the file as UTF-8", error_text());
  converter_ = opened;
}

std::string_view TextDecoder::decode(std::string_view bytes) {
  if (!chosen_ && !bytes.empty()) choose_encoding(bytes);
  if (converter_ == nullptr) return bytes;

  unconverted_ += bytes;
  converted_.resize(2 * unconverted_.size());  // two bytes become at most three
  char* in = unconverted_.data();
  char* out = converted_.data();
  std::size_t in_left = unconverted_.size();
  std::size_t out_left = converted_.size();
  while (iconv(converter_, &in, &in_left, &out, &out_left) == SIZE_MAX && errno == EILSEQ) {
    saw_damage_ = true;
    in += 2;
    in_left -= 2;
    *out++ = '?';
    --out_left;
  }
  unconverted_.erase(0, unconverted_.size() - in_left);
  return {converted_.data(), out};
}

}  // namespace snowgun
