#include "control/pages/admin_http.h"

#include <sys/resource.h>
#include <sys/socket.h>

#include <algorithm>

#include "control/os/metric_set.h"
#include "control/pages/home_page.h"
#include "control/pages/metrics_page.h"
#include "control/pages/status_page.h"

namespace snowgun {
namespace {

constexpr unsigned most_connections = 256;
constexpr unsigned fewest_connections = 4;
constexpr unsigned idle_seconds = 10;

HttpPage page_for(std::string_view method, std::string_view path, const Observer& observer) {
  if (method != "GET" && method != "HEAD")
    return {MHD_HTTP_METHOD_NOT_ALLOWED, "only GET is served\n"};
  if (path == "/") return home_page();
  if (path == "/healthz") return {MHD_HTTP_OK, "ok\n"};
  if (path == "/status") return {MHD_HTTP_OK, status_json(observer.snapshot()), "application/json"};
  if (path == "/metrics")
    return {MHD_HTTP_OK, metrics_text(observer.snapshot()), metrics_content_type};
  if (path != "/readyz")
    return {MHD_HTTP_NOT_FOUND, "try /, /healthz, /readyz, /status or /metrics\n"};
  const std::string why = obstacle(observer.snapshot());
  return why.empty() ? HttpPage{MHD_HTTP_OK, "ready\n"}
                     : HttpPage{MHD_HTTP_SERVICE_UNAVAILABLE, why + '\n'};
}

// A quarter of the descriptors that are still free, up to the usual limit.
unsigned connections_allowed() {
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return most_connections;
  std::error_code without_proc;
  const auto open = static_cast<rlim_t>(
      std::distance(std::filesystem::directory_iterator("/proc/self/fd", without_proc), {}));
  return static_cast<unsigned>(std::clamp<rlim_t>(
      (limit.rlim_cur - std::min(open, limit.rlim_cur)) / 4, fewest_connections, most_connections));
}

}  // namespace

AdminHttp::AdminHttp(File listener, std::vector<Network> allow, const Observer& observer)
    : allow_(std::move(allow)),
      observer_(observer),
      max_connections_(connections_allowed()),
      // The one more is for a newcomer, whose arrival then closes another.
      server_(MHD_start_daemon(MHD_USE_EPOLL_INTERNAL_THREAD | MHD_USE_ITC, 0, on_accept, this,
                               on_request, this, MHD_OPTION_NOTIFY_CONNECTION, on_connection, this,
                               MHD_OPTION_LISTEN_SOCKET, listener.release(),
                               MHD_OPTION_CONNECTION_LIMIT, max_connections_ + 1,
                               MHD_OPTION_CONNECTION_TIMEOUT, idle_seconds, MHD_OPTION_END)) {
  if (server_ == nullptr) throw Error("cannot start the admin HTTP server");
}

MHD_Result AdminHttp::on_accept(void* self, const sockaddr* peer, socklen_t /*size*/) {
  const std::vector<Network>& allow = static_cast<AdminHttp*>(self)->allow_;
  const bool is_allowed =
      allow.empty() || is_local_or_in(allow, SocketAddress::copy_of(*peer).address());
  return is_allowed ? MHD_YES : MHD_NO;
}

MHD_Result AdminHttp::on_request(void* self, MHD_Connection* connection, const char* path,
                                 const char* method, const char* /*version*/,
                                 const char* /*upload*/, std::size_t* /*upload_size*/,
                                 void** /*state*/) {
  AdminHttp& admin = *static_cast<AdminHttp*>(self);
  if (admin.connections_.remove(connection) > 0) admin.connections_.push_back(connection);
  HttpPage page = page_for(method, path, admin.observer_);
  page.headers.emplace_back(MHD_HTTP_HEADER_ALLOW, "GET, HEAD");
  return send_page(connection, std::move(page));
}

void AdminHttp::on_connection(void* self, MHD_Connection* connection, void** /*context*/,
                              MHD_ConnectionNotificationCode event) {
  AdminHttp& admin = *static_cast<AdminHttp*>(self);
  admin.connections_.remove(connection);
  if (event != MHD_CONNECTION_NOTIFY_STARTED) return;
  admin.connections_.push_back(connection);
  if (admin.connections_.size() <= admin.max_connections_) return;
  // The library then finds it ended, and closes it.
  shutdown(MHD_get_connection_info(admin.connections_.front(), MHD_CONNECTION_INFO_CONNECTION_FD)
               ->connect_fd,
           SHUT_RDWR);
  admin.connections_.pop_front();
}

AdminHttp::~AdminHttp() { MHD_stop_daemon(server_); }

}  // namespace snowgun
