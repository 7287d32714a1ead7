#include "control/os/http_client.h"

#include <curl/curl.h>

#include <array>
#include <memory>

#include "core/base/check.h"

namespace snowgun {
namespace {

constexpr std::size_t max_body_size = 64 << 20;

std::size_t collect(const char* bytes, std::size_t /*one*/, std::size_t count, std::string* body) {
  if (body->size() + count > max_body_size) return 0;
  body->append(bytes, count);
  return count;
}

std::optional<UnixTime> date_of(CURL* easy) {
  curl_header* header = nullptr;
  if (curl_easy_header(easy, "Date", 0, CURLH_HEADER, -1, &header) != CURLHE_OK)
    return std::nullopt;
  const time_t seconds = curl_getdate(header->value, nullptr);
  if (seconds <= 0 || seconds > end_of_time.time_since_epoch() / 1s) return std::nullopt;
  return UnixTime(std::chrono::seconds(seconds));
}

}  // namespace

std::string public_url(const std::string& url) {
  const std::size_t host = url.find("://") + 3;
  const std::size_t at = url.rfind('@');
  return at == std::string::npos || at < host ? url : url.substr(0, host) + url.substr(at + 1);
}

HttpClient::HttpClient(const TlsFiles& tls) : easy_(curl_easy_init()), multi_(curl_multi_init()) {
  SNOWGUN_CHECK(easy_ != nullptr && multi_ != nullptr);
  curl_easy_setopt(easy_, CURLOPT_PROXY, "");
  curl_easy_setopt(easy_, CURLOPT_NOSIGNAL, 1L);
  // etcd serves gRPC on the same port, and takes HTTP/2 for that.
  curl_easy_setopt(easy_, CURLOPT_HTTP_VERSION, CURL_HTTP_VERSION_1_1);
  curl_easy_setopt(easy_, CURLOPT_WRITEFUNCTION, collect);
  // Otherwise a timeout would still wait for a name lookup that hangs.
  curl_easy_setopt(easy_, CURLOPT_QUICK_EXIT, 1L);
  if (!tls.ca_file.empty()) {
    curl_easy_setopt(easy_, CURLOPT_CAINFO, tls.ca_file.c_str());
    curl_easy_setopt(easy_, CURLOPT_CAPATH, nullptr);
  }
  if (!tls.cert_file.empty()) curl_easy_setopt(easy_, CURLOPT_SSLCERT, tls.cert_file.c_str());
  if (!tls.key_file.empty()) curl_easy_setopt(easy_, CURLOPT_SSLKEY, tls.key_file.c_str());
}

HttpClient::~HttpClient() {
  curl_easy_cleanup(easy_);
  curl_multi_cleanup(multi_);
}

HttpResponse HttpClient::fetch(const HttpRequest& request, const std::stop_token& stop) {
  const std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)> headers(
      curl_slist_append(nullptr, "Content-Type: application/json"), curl_slist_free_all);
  curl_slist_append(headers.get(), "Expect:");
  for (const std::string& header : request.headers)
    curl_slist_append(headers.get(), header.c_str());

  HttpResponse response;
  std::array<char, CURL_ERROR_SIZE> detail{};
  curl_easy_setopt(easy_, CURLOPT_URL, request.url.c_str());
  curl_easy_setopt(easy_, CURLOPT_HTTPHEADER, headers.get());
  curl_easy_setopt(easy_, CURLOPT_TIMEOUT_MS, static_cast<long>(request.timeout / 1ms));
  curl_easy_setopt(easy_, CURLOPT_WRITEDATA, &response.body);
  curl_easy_setopt(easy_, CURLOPT_ERRORBUFFER, detail.data());
  if (request.json) {
    curl_easy_setopt(easy_, CURLOPT_POSTFIELDS, request.json->c_str());
  } else {
    curl_easy_setopt(easy_, CURLOPT_HTTPGET, 1L);
  }

  const auto result = static_cast<CURLcode>(transfer(stop));
  curl_easy_setopt(easy_, CURLOPT_ERRORBUFFER, nullptr);
  long request_bytes = 0;
  curl_easy_getinfo(easy_, CURLINFO_REQUEST_SIZE, &request_bytes);
  response.sent = request_bytes > 0;
  if (result == CURLE_OK) {
    curl_easy_getinfo(easy_, CURLINFO_RESPONSE_CODE, &response.status);
    response.date = date_of(easy_);
  } else {
    response.body = detail[0] != '\0' ? detail.data() : curl_easy_strerror(result);
  }
  return response;
}

int HttpClient::transfer(const std::stop_token& stop) {
  const std::stop_callback wake(stop, [this] { curl_multi_wakeup(multi_); });
  curl_multi_add_handle(multi_, easy_);
  int running = 1;
  while (curl_multi_perform(multi_, &running) == CURLM_OK && running > 0 &&
         !stop.stop_requested()) {
    curl_multi_poll(multi_, nullptr, 0, 1000, nullptr);
  }
  int queued = 0;
  const CURLMsg* finished = curl_multi_info_read(multi_, &queued);
  const CURLcode result = finished != nullptr ? finished->data.result : CURLE_ABORTED_BY_CALLBACK;
  curl_multi_remove_handle(multi_, easy_);
  return result;
}

}  // namespace snowgun
