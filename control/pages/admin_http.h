// The read-only HTTP endpoints, served by libmicrohttpd on one thread. Its connections can never
// use up the descriptors that issuing needs, nor can idle ones keep a newcomer out.
#pragma once

#include <list>

#include "control/monitor/observer.h"
#include "control/os/files.h"
#include "control/os/http_page.h"

namespace snowgun {

class AdminHttp {
 public:
  // It answers loopback and these networks; with none, everyone.
  AdminHttp(File listener, std::vector<Network> allow, const Observer& observer);
  AdminHttp(const AdminHttp&) = delete;
  AdminHttp& operator=(const AdminHttp&) = delete;
  ~AdminHttp();

 private:
  static MHD_Result on_accept(void* self, const sockaddr* peer, socklen_t size);
  static MHD_Result on_request(void* self, MHD_Connection* connection, const char* path,
                               const char* method, const char* version, const char* upload,
                               std::size_t* upload_size, void** state);
  static void on_connection(void* self, MHD_Connection* connection, void** context,
                            MHD_ConnectionNotificationCode event);

  const std::vector<Network> allow_;
  const Observer& observer_;
  const unsigned max_connections_;
  std::list<MHD_Connection*> connections_;  // the one that has been silent for longest is first
  MHD_Daemon* server_;
};

}  // namespace snowgun
