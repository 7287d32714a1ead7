// The Redis commands that give ids, and the transactions that clients wrap them in.
#pragma once

#include "tools/gateway/serving/socket_server.h"

namespace snowgun {

extern const Protocol resp_protocol;

}  // namespace snowgun
