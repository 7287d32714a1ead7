// What each of the gateway's HTTP paths means.
#pragma once

#include "tools/gateway/supply.h"

namespace snowgun {

using Query = std::vector<std::pair<std::string_view, std::string_view>>;

struct HttpPage {
  unsigned status;
  std::string body;
  const char* type = "text/plain; charset=utf-8";
  bool closes = false;
};

HttpPage error_page(unsigned status, std::string_view message, bool json);

// Calls `answer` once, perhaps before it returns.
void route(std::string_view path, const Query& query, bool json, Supply& supply,
           const std::function<void(HttpPage)>& answer);

}  // namespace snowgun
