// What each of the gateway's HTTP paths means.
#pragma once

#include "control/os/http_page.h"
#include "tools/gateway/protocols/http_caller.h"
#include "tools/gateway/serving/client_pool.h"

namespace snowgun {

using Query = std::vector<std::pair<std::string_view, std::string_view>>;

HttpPage error_page(unsigned status, std::string_view message, bool json);

class HttpRoutes {
 public:
  using Answer = std::function<void(HttpPage)>;

  explicit HttpRoutes(ClientPool& pool) : pool_(pool) {}

  // Calls `answer` once, perhaps before it returns. `reserve` says whether a reply of that many
  // bytes has room.
  void route(std::string_view path, const Query& query, const HttpCaller& caller,
             const std::function<bool(std::size_t)>& reserve, const Answer& answer);

 private:
  ClientPool& pool_;
};

}  // namespace snowgun
