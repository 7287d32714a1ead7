// A listening socket: TCP, or Unix if the address is a path.
#pragma once

#include <sys/types.h>

#include <optional>
#include <string>

#include "control/os/files.h"
#include "tools/gateway/serving/admission.h"

namespace snowgun {

class Listener {
 public:
  // `flag` is named in errors. Without a mode, a Unix socket's is set by the umask.
  Listener(const std::string& given, std::uint16_t usual_port, std::optional<mode_t> mode,
           const char* flag, const Admission& admission);
  Listener(const Listener&) = delete;
  Listener& operator=(const Listener&) = delete;
  // Removes a Unix socket's file.
  ~Listener();

  File socket;
  std::string address;

 private:
  void listen_at_path(std::optional<mode_t> mode, const char* flag);

  bool is_path_ = false;
};

}  // namespace snowgun
