// Reads `--to` for a Snowflake stream, where a number could be an id or a time.
#pragma once

#include <string>

#include "core/ids/layout.h"

namespace snowgun {

// The time of an id of the layout, or a date and time. Throws ConfigError for a number that could
// well be a time, unless `is_id` says that it is not.
UnixTime advance_target(const std::string& text, const Layout& layout, bool is_id, UnixTime now);

}  // namespace snowgun
