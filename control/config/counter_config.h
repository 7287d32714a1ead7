// Reads the keys of a counter or a code stream.
#pragma once

#include "control/config/stream_config.h"

namespace snowgun {

void read_counter(const Table& table, const StreamContext& context, StreamSpec& spec);

}  // namespace snowgun
