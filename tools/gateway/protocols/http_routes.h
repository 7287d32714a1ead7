// What each of the gateway's HTTP paths means.
#pragma once

#include "control/os/http_page.h"
#include "tools/gateway/serving/client_pool.h"

namespace snowgun {

using Query = std::vector<std::pair<std::string_view, std::string_view>>;

HttpPage error_page(unsigned status, std::string_view message, bool json);

// Calls `answer` once, perhaps before it returns. `reserve` says whether a reply of that many
// bytes has room.
void route(std::string_view path, const Query& query, bool json, ClientPool& pool,
           const std::function<bool(std::size_t)>& reserve,
           const std::function<void(HttpPage)>& answer);

}  // namespace snowgun
