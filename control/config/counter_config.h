// Reads the keys of a counter or a code stream.
#pragma once

#include "control/config/stream_config.h"

namespace snowgun {

CounterSpec read_counter(const Table& table, const StreamContext& context);
CodeSpec read_code(const Table& table, const StreamContext& context);

}  // namespace snowgun
