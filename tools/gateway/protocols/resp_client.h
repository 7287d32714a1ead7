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
  RespClient(Connection& connection, bool integer_replies)
      : connection_(connection), integer_replies_(integer_replies) {}

  // Any command that needs no ids. Throws Error for one that is wrong or unknown.
  void answer(Words words);
  // As an integer if this client is known to read it exactly, and otherwise as a string.
  void add_id(std::uint64_t id);
  [[nodiscard]] std::size_t bytes_held() const noexcept {
    return name_.size() + library_.size() + library_version_.size();
  }

 private:
  // The only kinds of reply that versions 2 and 3 of the protocol write differently.
  void add_map(std::size_t pairs);
  void add_null();
  void add_report(std::string_view text);

  void answer_hello(Words words);
  void answer_auth(Words words);
  void answer_config(Words words);
  void answer_command(Words words);
  void answer_client(Words words);
  [[nodiscard]] std::string info() const;

  Connection& connection_;
  bool integer_replies_;
  bool library_is_exact_ = false;
  std::string name_;
  std::string library_;
  std::string library_version_;
  unsigned version_ = 2;
};

}  // namespace snowgun
