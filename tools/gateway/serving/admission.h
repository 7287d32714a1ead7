// Who may connect to the gateway: this host, and the networks that --allow names. Whoever connects
// can take ids with the gateway's key.
#pragma once

#include <string>
#include <vector>

#include "core/base/times.h"
#include "core/protocol/access.h"

namespace snowgun {

class Admission {
 public:
  explicit Admission(const std::vector<std::string>& networks);

  // Throws ConfigError if other hosts could reach that address, and no network has been named.
  void check_listening_on(const Endpoint& endpoint, std::string_view flag) const;
  // Logs some of those that it turns away.
  bool admits(const sockaddr& peer);

 private:
  std::vector<Network> networks_;
  std::chrono::steady_clock::time_point next_complaint_;
};

}  // namespace snowgun
