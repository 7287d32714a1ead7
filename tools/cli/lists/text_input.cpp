#include "tools/cli/lists/text_input.h"

#include <fcntl.h>

#include "tools/common/output.h"

namespace snowgun {

TextInput::TextInput(const std::string& path)
    : name(path == "-" ? "standard input" : path),
      file_(path == "-" ? dup(STDIN_FILENO) : open(path.c_str(), O_RDONLY | O_CLOEXEC)) {
  if (!file_) throw FileError("read", name);
}

// What is not valid, such as a name in a code page, becomes U+FFFD, which no id has.
std::string TextInput::decode(std::string_view bytes) {
  UErrorCode status = U_ZERO_ERROR;
  if (from_.isNull()) {
    // Two bytes show UTF-16's mark. With more, an id in base64 could pass for that of UTF-7.
    const char* marked =
        ucnv_detectUnicodeSignature(bytes.data(), bytes.size() < 2 ? 0 : 2, nullptr, &status);
    from_.adoptInstead(ucnv_open(marked != nullptr ? marked : "UTF-8", &status));
    to_.adoptInstead(ucnv_open("UTF-8", &status));
  }
  std::string text(3 * bytes.size() + 16, '\0');
  char* out = text.data();
  const char* in = bytes.data();
  ucnv_convertEx(to_.getAlias(), from_.getAlias(), &out, out + text.size(), &in, in + bytes.size(),
                 pivot_.begin(), &pivot_read_, &pivot_written_, pivot_.end(), /*reset=*/0,
                 /*flush=*/static_cast<UBool>(has_ended_), &status);
  if (status > U_ZERO_ERROR) throw Error("cannot decode {}: {}", name, u_errorName(status));
  text.resize(out - text.data());
  return text;
}

bool TextInput::read_more() {
  if (is_binary_) {
    throw Error(
        "{} is not text in UTF-8, or in UTF-16 with its byte order mark; if it is a workbook, save "
        "the sheet as CSV, and if it is compressed, pass it through zcat",
        name);
  }
  if (has_ended_) return false;
  flush_output();
  std::string bytes(1 << 16, '\0');
  std::size_t size = 0;
  while (!has_ended_ && size < (from_.isNull() ? 2U : 1U)) {
    const ssize_t count = read(file_.get(), &bytes[size], bytes.size() - size);
    if (count < 0 && errno != EINTR) throw FileError("read", name);
    has_ended_ = count == 0;
    size += std::max<ssize_t>(count, 0);
  }
  text_.erase(0, std::exchange(at_, 0));
  for (char letter : decode({bytes.data(), size})) {
    // Archives, workbooks and unmarked UTF-16 have a zero at once. A later one is a stray.
    is_binary_ = letter == '\0' && is_in_first_line_;
    if (is_binary_) break;
    const bool was_after_return = std::exchange(after_return_, letter == '\r');
    if (letter == '\n' && was_after_return) continue;
    letter = letter == '\r' ? '\n' : letter == '\0' ? '?' : letter;
    is_in_first_line_ = is_in_first_line_ && letter != '\n';
    text_ += letter;
  }
  return true;
}

std::optional<std::string_view> TextInput::next_line() {
  if (peek() == 0) return std::nullopt;
  std::size_t size = 0;
  while (size <= max_record_bytes && peek(size) != 0 && peek(size) != '\n')
    size = std::min(text_.find('\n', at_ + size), text_.size()) - at_;
  ++lines_ended;
  if (size > max_record_bytes)
    throw Error("{}:{}: the line does not end within 1 MiB", name, lines_ended);
  const std::string_view line(&text_[at_], size);
  at_ = std::min(at_ + size + 1, text_.size());
  return line;
}

}  // namespace snowgun
