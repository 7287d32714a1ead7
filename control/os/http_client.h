// One persistent HTTP connection through libcurl. It uses no proxy and follows no redirect.
#pragma once

#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "core/base/times.h"

namespace snowgun {

struct TlsFiles {
  std::string ca_file;
  std::string cert_file;
  std::string key_file;
  bool operator==(const TlsFiles&) const = default;
};

struct HttpRequest {
  std::string url;
  std::optional<std::string> json;  // with it, a POST
  std::vector<std::string> headers;
  Nanos timeout = 2s;
};

struct HttpResponse {
  long status = 0;  // 0 if there was no answer, and then `body` says why
  std::string body;
  bool sent = false;             // false only if the server cannot have seen the request
  std::optional<UnixTime> date;  // by the server's clock
};

// Without any user name and password, for showing to people.
std::string public_url(const std::string& url);

class HttpClient {
 public:
  explicit HttpClient(const TlsFiles& tls = {});
  HttpClient(const HttpClient&) = delete;
  HttpClient& operator=(const HttpClient&) = delete;
  ~HttpClient();

  HttpResponse fetch(const HttpRequest& request, const std::stop_token& stop = {});

 private:
  int transfer(const std::stop_token& stop);

  void* easy_;
  void* multi_;
};

}  // namespace snowgun
