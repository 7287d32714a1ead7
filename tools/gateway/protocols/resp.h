// The Redis protocol's requests, as arrays of strings or as plain lines, and its replies.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace snowgun {

struct RespParse {
  std::size_t size = 0;         // of the request; 0 if it is not all here yet
  const char* error = nullptr;  // if set, the connection cannot go on
};

// Fills `words` with the first request's, which point into `input`. A blank line has none.
RespParse parse_resp(std::string_view input, std::vector<std::string_view>& words);

// The value must be below 2^63.
void add_integer(std::string& out, std::uint64_t value);
void add_bulk(std::string& out, std::string_view text);
void add_array(std::string& out, std::size_t size);
// Control characters are escaped, so that the text cannot end the line and pose as another reply.
void add_error(std::string& out, std::string_view text);

}  // namespace snowgun
