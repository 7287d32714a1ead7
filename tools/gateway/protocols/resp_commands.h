// The Redis commands that give ids, and the transactions that clients wrap them in.
#pragma once

#include "tools/gateway/serving/socket_server.h"

namespace snowgun {

// With `integer_replies`, every client is trusted to read a 64-bit integer exactly.
Protocol resp_protocol(bool integer_replies);

}  // namespace snowgun
