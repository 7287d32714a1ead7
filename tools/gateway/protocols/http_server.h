// The gateway's HTTP port, served by libmicrohttpd from the event loop.
#pragma once

#include <microhttpd.h>

#include "control/os/files.h"
#include "tools/gateway/protocols/http_routes.h"
#include "tools/gateway/serving/admission.h"
#include "tools/gateway/serving/limits.h"

namespace snowgun {

class HttpServer {
 public:
  static constexpr std::size_t connection_memory = 4 * max_request_size;

  HttpServer(EventLoop& loop, ClientPool& pool, File listener, Admission& admission,
             const ConnectionLimits& limits, std::function<std::string()> metrics);
  HttpServer(const HttpServer&) = delete;
  HttpServer& operator=(const HttpServer&) = delete;
  // The pool must have no request of ours left.
  ~HttpServer();

  // True if it ran, and so may have given the pool more to do.
  bool service();
  [[nodiscard]] TimePoint next_deadline() const noexcept { return due_at_; }

  PortCounts counts;

 private:
  struct Call;

  static MHD_Result on_request(void* self, MHD_Connection* connection, const char* path,
                               const char* method, const char* version, const char* upload,
                               std::size_t* upload_size, void** state);
  void begin(MHD_Connection* connection, std::string_view method, std::string_view path,
             Call& call);
  bool reserve(Call& call, std::size_t bytes) noexcept;

  EventLoop& loop_;
  HttpRoutes routes_;
  ConnectionLimits limits_;
  std::function<std::string()> metrics_;
  MHD_Daemon* server_;
  std::optional<Watcher> watcher_;
  TimePoint due_at_;
};

}  // namespace snowgun
