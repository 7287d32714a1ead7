// What each Redis command means here.
#pragma once

#include <span>

#include "tools/gateway/client_pool.h"

namespace snowgun {

using Words = std::span<const std::string_view>;

// A command that needs ids.
struct RespOrder {
  Order order;
  bool as_integer = true;
  std::optional<Format> format;
  std::string prefix;

  void add_reply(std::string& out, const Delivery& delivery) const;
};

bool is_word(std::string_view word, std::string_view lower_case) noexcept;

// Adds the reply to `out`, or returns the order whose delivery will make it.
std::optional<RespOrder> answer_command(Words words, Supply& supply, std::string& out);

}  // namespace snowgun
