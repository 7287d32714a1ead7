#include "tools/gateway/protocols/http_server.h"

#include "control/os/metric_set.h"

namespace snowgun {
namespace {

// A few more are let in than are served, so that they can be told why not.
constexpr unsigned spare_connections = 64;
// A reply up to this size counts as part of its connection, so it is never refused.
constexpr std::size_t small_reply = 4096;

std::string_view header_of(MHD_Connection* connection, const char* name) {
  const char* value = MHD_lookup_connection_value(connection, MHD_HEADER_KIND, name);
  return value != nullptr ? value : "";
}

Query query_of(MHD_Connection* connection) {
  Query query;
  const auto add = [](void* to, MHD_ValueKind, const char* key, std::size_t key_size,
                      const char* value, std::size_t value_size) {
    static_cast<Query*>(to)->emplace_back(std::string_view(key, key_size),
                                          std::string_view(value, value_size));
    return MHD_YES;
  };
  MHD_get_connection_values_n(connection, MHD_GET_ARGUMENT_KIND, add, &query);
  return query;
}

MHD_Result reply(MHD_Connection* connection, HttpPage page) {
  // For a cache that has been told to overrule Cache-Control: no other request matches this one.
  page.headers.emplace_back("Vary", "*");
  if (page.status == MHD_HTTP_METHOD_NOT_ALLOWED) page.headers.emplace_back("Allow", "GET, POST");
  return send_page(connection, std::move(page));
}

// Parameters in a body would be passed over, and the ids be of another stream.
HttpPage refusal_of_body() {
  return error_page(MHD_HTTP_CONTENT_TOO_LARGE,
                    "send no body; put parameters in the URL, as in /ids?n=10&stream=orders",
                    false);
}

}  // namespace

struct HttpServer::Call {
  std::optional<HttpPage> page;
  bool suspended = false;
  std::size_t reserved = 0;
};

HttpServer::HttpServer(EventLoop& loop, ClientPool& pool, File listener, Admission& admission,
                       const ConnectionLimits& limits, std::function<std::string()> metrics)
    : loop_(loop), routes_(pool), limits_(limits), metrics_(std::move(metrics)) {
  const MHD_RequestCompletedCallback on_completed = [](void* port, MHD_Connection*, void** state,
                                                       MHD_RequestTerminationCode) {
    const std::unique_ptr<Call> call(static_cast<Call*>(std::exchange(*state, nullptr)));
    if (call) static_cast<PortCounts*>(port)->memory -= call->reserved;
  };
  const MHD_NotifyConnectionCallback on_connection = [](void* port, MHD_Connection*, void**,
                                                        MHD_ConnectionNotificationCode code) {
    const int change = code == MHD_CONNECTION_NOTIFY_STARTED ? 1 : -1;
    static_cast<PortCounts*>(port)->connections += change;
    static_cast<PortCounts*>(port)->memory += change * connection_memory;
  };
  const MHD_AcceptPolicyCallback on_accept = [](void* rule, const sockaddr* peer, socklen_t) {
    return static_cast<Admission*>(rule)->admits(*peer) ? MHD_YES : MHD_NO;
  };
  const auto idle_s =
      static_cast<unsigned>(std::chrono::ceil<std::chrono::seconds>(limits.idle).count());
  server_ = MHD_start_daemon(
      MHD_USE_EPOLL | MHD_ALLOW_SUSPEND_RESUME, 0, on_accept, &admission, on_request, this,
      MHD_OPTION_LISTEN_SOCKET, listener.release(), MHD_OPTION_CONNECTION_LIMIT,
      static_cast<unsigned>(limits.most) + spare_connections, MHD_OPTION_CONNECTION_TIMEOUT, idle_s,
      MHD_OPTION_CONNECTION_MEMORY_LIMIT, connection_memory, MHD_OPTION_NOTIFY_COMPLETED,
      on_completed, &counts, MHD_OPTION_NOTIFY_CONNECTION, on_connection, &counts, MHD_OPTION_END);
  if (server_ == nullptr) throw Error("cannot start the HTTP server");
  watcher_.emplace(loop_, MHD_get_daemon_info(server_, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd,
                   [this] { due_at_ = {}; });
}

HttpServer::~HttpServer() {
  watcher_.reset();
  MHD_run(server_);  // which takes back the connections that were resumed
  MHD_stop_daemon(server_);
}

bool HttpServer::service() {
  if (loop_.now() < due_at_) return false;
  due_at_ = TimePoint::max();
  MHD_run(server_);
  if (MHD_UNSIGNED_LONG_LONG wait_ms = 0; MHD_get_timeout(server_, &wait_ms) == MHD_YES) {
    due_at_ = std::min(due_at_, loop_.now() + std::chrono::milliseconds(wait_ms));
  }
  return true;
}

// It is called for the headers, for each piece of a body, at the end, and after a resumption. An
// answer before the end closes the connection, which suits only a request that has a body.
MHD_Result HttpServer::on_request(void* self, MHD_Connection* connection, const char* path,
                                  const char* method, const char* /*version*/,
                                  const char* /*upload*/, std::size_t* upload_size, void** state) {
  if (*state == nullptr) {
    *state = new Call;
    const std::string_view length = header_of(connection, "Content-Length");
    return length.empty() || length == "0" ? MHD_YES : reply(connection, refusal_of_body());
  }
  Call& call = *static_cast<Call*>(*state);
  // A body in chunks may be empty, so it is refused only once some of it has come.
  if (std::exchange(*upload_size, 0) > 0) {
    call.page = refusal_of_body();
    return MHD_YES;
  }
  if (!call.page) static_cast<HttpServer*>(self)->begin(connection, method, path, call);
  if (call.page) return reply(connection, std::move(*call.page));
  call.suspended = true;
  MHD_suspend_connection(connection);
  return MHD_YES;
}

// Room is left for all the connections that may yet come.
bool HttpServer::reserve(Call& call, std::size_t bytes) noexcept {
  if (bytes <= small_reply) return true;
  const std::uint64_t to_come = limits_.most - std::min(counts.connections, limits_.most);
  if (counts.memory + to_come * connection_memory + bytes > limits_.memory) {
    ++counts.over_memory;
    return false;
  }
  counts.memory += call.reserved = bytes;
  return true;
}

void HttpServer::begin(MHD_Connection* connection, std::string_view method, std::string_view path,
                       Call& call) {
  ++counts.requests;
  const HttpCaller caller =
      HttpCaller::of(method, [&](const char* name) { return header_of(connection, name); });
  const bool json = caller.gets_json();
  if (counts.connections > limits_.most) {
    call.page = error_page(MHD_HTTP_SERVICE_UNAVAILABLE,
                           fmt::format("more than {} connections are open", limits_.most), json);
    call.page->headers.emplace_back("Connection", "close");
  } else if (MHD_get_connection_info(connection, MHD_CONNECTION_INFO_REQUEST_HEADER_SIZE)
                 ->header_size > max_request_size) {
    call.page =
        error_page(MHD_HTTP_REQUEST_HEADER_FIELDS_TOO_LARGE,
                   fmt::format("a request may have at most {} bytes", max_request_size), json);
  } else if (method != "GET" && method != "POST" && method != "HEAD") {
    call.page = error_page(MHD_HTTP_METHOD_NOT_ALLOWED, "use GET or POST", json);
  } else if (path == "/metrics") {
    call.page = HttpPage{MHD_HTTP_OK, metrics_(), metrics_content_type};
  } else {
    const auto has_room = [&](std::size_t bytes) { return reserve(call, bytes); };
    routes_.route(path, query_of(connection), caller, has_room,
                  [this, connection, &call](HttpPage page) {
                    call.page = std::move(page);
                    if (!call.suspended) return;
                    MHD_resume_connection(connection);
                    due_at_ = {};
                  });
  }
}

}  // namespace snowgun
