#include "tools/gateway/serving/listener.h"

#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include "control/os/tcp_listener.h"
#include "core/base/text.h"

namespace snowgun {
namespace {

File unix_socket() { return File(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0)); }

// What a gateway that was killed leaves behind. Any other file is somebody's, and stays.
bool is_dead_socket(const sockaddr_un& address) {
  struct stat status {};
  return lstat(address.sun_path, &status) == 0 && S_ISSOCK(status.st_mode) &&
         connect(unix_socket().get(), reinterpret_cast<const sockaddr*>(&address),
                 sizeof address) != 0 &&
         errno == ECONNREFUSED;
}

}  // namespace

Listener::Listener(const std::string& given, std::uint16_t usual_port, std::optional<mode_t> mode,
                   const char* flag, const Admission& admission) {
  constexpr std::string_view scheme = "unix:";
  if (given.starts_with(scheme) || given.find('/') != std::string::npos) {
    address = given.substr(given.starts_with(scheme) ? scheme.size() : 0);
    listen_at_path(mode, flag);
    return;
  }
  const Endpoint endpoint = Endpoint::parse(given, usual_port);
  admission.check_listening_on(endpoint, flag);
  address = endpoint.text();
  socket = listen_tcp(endpoint, flag);
}

void Listener::listen_at_path(std::optional<mode_t> mode, const char* flag) {
  sockaddr_un bound{.sun_family = AF_UNIX};
  if (address.empty() || address.size() >= sizeof bound.sun_path)
    throw ConfigError("{}: a socket's path has 1 to {} bytes", flag, sizeof bound.sun_path - 1);
  address.copy(bound.sun_path, address.size());
  if (is_dead_socket(bound)) unlink(bound.sun_path);
  socket = unix_socket();
  // Nobody can connect before listen(), so the mode is in place in time.
  if (!socket || bind(socket.get(), reinterpret_cast<const sockaddr*>(&bound), sizeof bound) != 0 ||
      (mode && chmod(bound.sun_path, *mode) != 0) || listen(socket.get(), SOMAXCONN) != 0) {
    throw Error("cannot listen on {}: {}; choose another address with {}", address, error_text(),
                flag);
  }
  is_path_ = true;
}

Listener::~Listener() {
  if (is_path_) unlink(address.c_str());
}

}  // namespace snowgun
