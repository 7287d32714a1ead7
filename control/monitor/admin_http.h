// The read-only HTTP endpoints, served by libmicrohttpd on one thread.
#pragma once

#include "control/monitor/observer.h"
#include "control/os/files.h"

struct MHD_Daemon;

namespace snowgun {

class AdminHttp {
 public:
  AdminHttp(File listener, const Observer& observer);
  AdminHttp(const AdminHttp&) = delete;
  AdminHttp& operator=(const AdminHttp&) = delete;
  ~AdminHttp();

 private:
  MHD_Daemon* server_;
};

}  // namespace snowgun
