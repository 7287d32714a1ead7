// What a Redis client has said of itself, and the commands that stock clients send on connecting.
#pragma once

#include <span>

#include "tools/gateway/serving/socket_server.h"

namespace snowgun {

using Words = std::span<const std::string_view>;

bool is_word(std::string_view word, std::string_view lower_case) noexcept;
// Throws Error, with `usage`, for any other number of words.
void expect_words(Words words, std::size_t least, std::size_t most, const char* usage);

class RespClient {
 public:
  explicit RespClient(Connection& connection) : connection_(connection) {}

  // Any command that needs no ids. Throws Error for one that is wrong or unknown.
  void answer(Words words);
  // As an integer if this client would read it exactly, and otherwise as a string.
  void add_id(std::uint64_t id);
  [[nodiscard]] std::size_t bytes_held() const noexcept {
    return name_.size() + library_.size() + library_version_.size();
  }

 private:
  void answer_hello(Words words);
  void answer_client(Words words);
  [[nodiscard]] std::string info() const;

  Connection& connection_;
  std::string name_;
  std::string library_;
  std::string library_version_;
  char version_ = '2';
  std::uint64_t largest_integer_ = INT64_MAX;  // Redis's are signed
};

}  // namespace snowgun
