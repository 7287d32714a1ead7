// memcached's text protocol, as far as `get`: each key names a stream, and gives one new id.
#pragma once

#include "tools/gateway/serving/socket_server.h"

namespace snowgun {

extern const Protocol memcached_protocol;

}  // namespace snowgun
