#include "control/os/text_decoder.h"

#include <cstdint>
#include <utility>

#include "core/base/errors.h"

namespace snowgun {
namespace {

iconv_t open_converter(const char* from) {
  iconv_t opened = iconv_open("UTF-8", from);
  if (reinterpret_cast<std::intptr_t>(opened) == -1)
    throw Error("this system cannot convert {}: {}; save the file as UTF-8", from, error_text());
  return opened;
}

}  // namespace

TextDecoder::~TextDecoder() {
  if (converter_ != nullptr) iconv_close(converter_);
}

// UTF-16 shows in its byte order mark, or else in the zero half of its first character.
void TextDecoder::choose_encoding(std::string_view first_bytes) {
  chosen_ = true;
  const bool low_first = first_bytes.starts_with("\xFF\xFE") || first_bytes.find('\0') == 1;
  const bool high_first =
      first_bytes.starts_with("\xFE\xFF") || first_bytes.find_first_not_of('\0') == 1;
  if (!low_first && !high_first) return;
  converter_ = open_converter(high_first ? "UTF-16BE" : "UTF-16LE");
}

std::string_view TextDecoder::decode(std::string_view bytes) {
  if (chosen_ && converter_ == nullptr) return bytes;
  unconverted_ += bytes;
  if (!chosen_) {
    const bool is_half_a_mark = unconverted_ == "\xFF" || unconverted_ == "\xFE";
    if (unconverted_.empty() || is_half_a_mark) return {};
    choose_encoding(unconverted_);
  }
  if (converter_ == nullptr) return converted_ = std::exchange(unconverted_, {});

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

bool is_utf8(std::string text) {
  iconv_t checker = open_converter("UTF-8");
  std::string copy = text;
  char* in = text.data();
  char* out = copy.data();
  std::size_t in_left = text.size();
  std::size_t out_left = copy.size();
  iconv(checker, &in, &in_left, &out, &out_left);
  iconv_close(checker);
  return in_left == 0;
}

}  // namespace snowgun
