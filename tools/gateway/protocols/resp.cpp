#include "tools/gateway/protocols/resp.h"

#include <fmt/format.h>

#include "core/base/text.h"
#include "tools/gateway/serving/limits.h"

namespace snowgun {
namespace {

constexpr const char* too_long = "ERR Protocol error: a request may have at most 8192 bytes";
constexpr const char* malformed = "ERR Protocol error: expected an array of bulk strings";
static_assert(max_request_size == 8192);

// Reads a line such as "$12\r\n" at `at`. Its size is 0 if the line is incomplete.
RespParse read_length(std::string_view input, std::size_t at, char mark, std::size_t& length) {
  if (at == input.size()) return {};
  if (input[at] != mark) return {0, malformed};
  std::size_t end = at + 1;
  for (length = 0; end < input.size() && input[end] >= '0' && input[end] <= '9'; ++end) {
    length = length * 10 + (input[end] - '0');
    if (length > max_request_size) return {0, too_long};
  }
  if (end + 2 > input.size()) return {};
  return end > at + 1 && input[end] == '\r' && input[end + 1] == '\n' ? RespParse{end + 2}
                                                                      : RespParse{0, malformed};
}

RespParse parse_array(std::string_view input, std::vector<std::string_view>& words) {
  std::size_t count = 0;
  RespParse read = read_length(input, 0, '*', count);
  for (std::size_t length = 0; read.size > 0 && words.size() < count; read.size += length + 2) {
    read = read_length(input, read.size, '$', length);
    if (read.size == 0) return read;
    if (read.size + length + 2 > input.size()) return {};
    if (input[read.size + length] != '\r' || input[read.size + length + 1] != '\n')
      return {0, malformed};
    words.push_back(input.substr(read.size, length));
  }
  return read;
}

RespParse parse_line(std::string_view input, std::vector<std::string_view>& words) {
  const std::size_t end = input.find('\n');
  if (end == std::string_view::npos) return {};
  words = split(input.substr(0, end), " \t");
  return {end + 1};
}

void add_line(std::string& out, char mark, std::uint64_t number) {
  const fmt::format_int digits(number);
  out += mark;
  out.append(digits.data(), digits.size());
  out += "\r\n";
}

}  // namespace

RespParse parse_resp(std::string_view input, std::vector<std::string_view>& words) {
  words.clear();
  input = input.substr(0, max_request_size);
  const RespParse parse =
      input.starts_with('*') ? parse_array(input, words) : parse_line(input, words);
  return parse.size == 0 && parse.error == nullptr && input.size() == max_request_size
             ? RespParse{0, too_long}
             : parse;
}

void add_integer(std::string& out, std::uint64_t value) { add_line(out, ':', value); }

void add_bulk(std::string& out, std::string_view text) {
  add_line(out, '$', text.size());
  out.append(text).append("\r\n");
}

void add_array(std::string& out, std::size_t size) { add_line(out, '*', size); }

void add_error(std::string& out, std::string_view text) { out += '-' + printable(text) + "\r\n"; }

}  // namespace snowgun
