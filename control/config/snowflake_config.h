// Reads the keys of a Snowflake stream.
#pragma once

#include "control/config/stream_config.h"

namespace snowgun {

SnowflakeSpec read_snowflake(const std::string& stream, const Table& table,
                             const StreamContext& context);

}  // namespace snowgun
