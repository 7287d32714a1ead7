#include "control/monitor/admin_http.h"

#include <microhttpd.h>

#include "control/monitor/metrics_page.h"
#include "control/monitor/status_page.h"
#include "control/os/http_page.h"
#include "control/os/metric_set.h"

namespace snowgun {
namespace {

constexpr unsigned max_connections = 256;
constexpr unsigned idle_seconds = 10;

HttpPage page_for(std::string_view method, std::string_view path, const Observer& observer) {
  if (method != "GET" && method != "HEAD")
    return {MHD_HTTP_METHOD_NOT_ALLOWED, "only GET is served\n"};
  if (path == "/healthz") return {MHD_HTTP_OK, "ok\n"};
  if (path == "/status") return {MHD_HTTP_OK, status_json(observer.snapshot()), "application/json"};
  if (path == "/metrics")
    return {MHD_HTTP_OK, metrics_text(observer.snapshot()), metrics_content_type};
  if (path != "/readyz")
    return {MHD_HTTP_NOT_FOUND, "try /healthz, /readyz, /status or /metrics\n"};
  const std::string why = obstacle(observer.snapshot());
  return why.empty() ? HttpPage{MHD_HTTP_OK, "ready\n"}
                     : HttpPage{MHD_HTTP_SERVICE_UNAVAILABLE, why + '\n'};
}

MHD_Result on_request(void* observer, MHD_Connection* connection, const char* path,
                      const char* method, const char* /*version*/, const char* /*upload*/,
                      std::size_t* /*upload_size*/, void** /*state*/) {
  HttpPage page = page_for(method, path, *static_cast<const Observer*>(observer));
  page.headers = {{MHD_HTTP_HEADER_ALLOW, "GET, HEAD"}};
  return send_page(connection, std::move(page));
}

}  // namespace

AdminHttp::AdminHttp(File listener, const Observer& observer)
    : server_(MHD_start_daemon(MHD_USE_EPOLL_INTERNAL_THREAD | MHD_USE_ITC, 0, nullptr, nullptr,
                               on_request, const_cast<Observer*>(&observer),
                               MHD_OPTION_LISTEN_SOCKET, listener.release(),
                               MHD_OPTION_CONNECTION_LIMIT, max_connections,
                               MHD_OPTION_CONNECTION_TIMEOUT, idle_seconds, MHD_OPTION_END)) {
  if (server_ == nullptr) throw Error("cannot start the admin HTTP server");
}

AdminHttp::~AdminHttp() { MHD_stop_daemon(server_); }

}  // namespace snowgun
