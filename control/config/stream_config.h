// Reads the [streams.NAME] tables.
#pragma once

#include <vector>

#include "control/config/table.h"
#include "core/ids/stream.h"

namespace snowgun {

struct StreamContext {
  std::size_t cores;
  // Other machines can reach this host, and no shared store keeps its ids apart from theirs.
  bool uncoordinated;
  UnixTime now;
};

// With no tables, one stream named "default".
std::vector<StreamSpec> read_streams(const Table& streams, const StreamContext& context);

}  // namespace snowgun
