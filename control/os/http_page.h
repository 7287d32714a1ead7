// A whole HTTP reply, and its sending through libmicrohttpd.
#pragma once

#include <microhttpd.h>

#include <string>
#include <utility>
#include <vector>

namespace snowgun {

struct HttpPage {
  unsigned status;
  std::string body;
  const char* type = "text/plain; charset=utf-8";
  std::vector<std::pair<const char*, const char*>> headers;  // further ones, as name and value
};

// Every page is marked as not to be cached, nor taken for any other type.
MHD_Result send_page(MHD_Connection* connection, HttpPage page);

}  // namespace snowgun
