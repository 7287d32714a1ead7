#include "tools/cli/lists/text_input.h"

#include <poll.h>

#include <algorithm>
#include <cstring>

#include "control/os/files.h"
#include "tools/common/output.h"

namespace snowgun {

bool TextInput::read_more() {
  if (has_ended_) return false;
  flush_output();
  buffer_.erase(0, std::exchange(at_, 0));
  const ssize_t size = read(descriptor_, chunk_.data(), chunk_.size());
  if (size < 0 && errno != EINTR) throw FileError("read", name_);
  if (size > 0) buffer_ += decoder_.decode({chunk_.data(), static_cast<std::size_t>(size)});
  has_ended_ = size == 0;
  if (has_ended_ && decoder_.is_cut_short())
    throw Error("{} is damaged UTF-16; save it as UTF-8", name_);
  return !has_ended_;
}

bool TextInput::has_at(std::size_t ahead, std::string_view text) {
  return std::ranges::all_of(text, [&](char letter) { return peek(ahead++) == letter; });
}

bool TextInput::has_more_within(std::chrono::milliseconds& patience) const {
  if (buffer_.find_first_not_of("\r\n", at_) != std::string::npos) return true;
  pollfd input{descriptor_, POLLIN, 0};
  const auto start = std::chrono::steady_clock::now();
  const bool has_more = poll(&input, 1, static_cast<int>(patience.count())) != 0;
  const auto waited = std::chrono::steady_clock::now() - start;
  patience -= std::min(patience, std::chrono::floor<std::chrono::milliseconds>(waited));
  return has_more;
}

std::optional<std::string_view> TextInput::next_line() {
  if (after_return_ && peek() == '\n') skip();
  std::size_t size = 0;
  while (peek(size)) {
    const std::string_view rest = std::string_view(buffer_).substr(at_);
    // The search also stops at a zero byte, of which the buffer has one at its end.
    size += std::strcspn(rest.data() + size, "\r\n");
    const auto* end = rest.begin() + size;
    if (size > max_record_bytes) {
      throw Error("{}:{}: the line does not end within 1 MiB, and an id may have only {} bytes",
                  name_, lines_ended_ + 1, max_id_bytes);
    }
    if (end == rest.end()) continue;
    if (*end == '\0') {
      ++size;
      continue;
    }
    at_ += size + 1;
    ++lines_ended_;
    after_return_ = *end == '\r';
    return rest.substr(0, size);
  }
  if (size == 0) return std::nullopt;
  ++lines_ended_;
  return std::string_view(buffer_).substr(std::exchange(at_, buffer_.size()));
}

}  // namespace snowgun
