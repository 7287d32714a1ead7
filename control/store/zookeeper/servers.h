// What is asked about a server without the client library, which gives no reasons.
#pragma once

#include <string>
#include <vector>

#include "control/store/zookeeper/waiting.h"
#include "core/protocol/address.h"

namespace snowgun::zk {

// `server` is "host:port". One name may stand for a whole ensemble, so the order is random.
// Throws Failure.
std::vector<Endpoint> addresses_of(const std::string& server, Patience& patience);

// Its answer to `srvr`, the one four-letter command that is on by default. Throws Failure.
std::string status_of(const Endpoint& server, const Patience& patience);

// For a server that has closed or refused a connection.
std::string why_not_serving(const Endpoint& server, const Patience& patience);

}  // namespace snowgun::zk
