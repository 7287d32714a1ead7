#include "tools/gateway/serving/admission.h"

#include "control/os/log.h"
#include "core/base/errors.h"

namespace snowgun {

Admission::Admission(const std::vector<std::string>& networks) {
  try {
    for (const std::string& text : networks) networks_.push_back(Network::parse(text));
  } catch (const ConfigError& error) {
    throw ConfigError("--allow: {}", error.what());
  }
}

void Admission::check_listening_on(const Endpoint& endpoint, std::string_view flag) const {
  if (endpoint.address.is_loopback() || !networks_.empty()) return;
  throw ConfigError(
      "{} {} is beyond loopback, where anyone who reaches it could take ids, with the gateway's "
      "key too. Add --allow for each network of its clients, such as --allow 10.0.0.0/8. To serve "
      "everyone, add --allow 0.0.0.0/0 --allow ::/0",
      flag, endpoint.text());
}

bool Admission::admits(const sockaddr& peer) {
  if (peer.sa_family == AF_UNIX) return true;  // the file's mode has decided
  const IpAddress address = SocketAddress::copy_of(peer).address();
  if (is_local_or_in(networks_, address)) return true;
  if (const auto now = std::chrono::steady_clock::now(); now >= next_complaint_) {
    log(LogLevel::warning, "closed a connection from {}, which is in no network of --allow",
        address.text());
    next_complaint_ = now + 10s;
  }
  return false;
}

}  // namespace snowgun
