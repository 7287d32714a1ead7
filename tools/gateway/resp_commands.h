// What each Redis command means here.
#pragma once

#include <span>

#include "tools/gateway/client_pool.h"

namespace snowgun {

using Words = std::span<const std::string_view>;

// A command that needs ids.
struct RespIdRequest {
  IdRequest request;
  std::string prefix;

  void add_reply(std::string& out, const IdResult& result) const;
};

bool is_word(std::string_view word, std::string_view lower_case) noexcept;

// Adds the reply to `out`, or returns the request whose result will make it.
std::optional<RespIdRequest> answer_command(Words words, ClientPool& pool, std::string& out);

}  // namespace snowgun
