// What a running daemon can take from a new configuration: access rules, further streams, and
// other names and limits for those that it has.
#pragma once

#include "control/config/config.h"

namespace snowgun {

struct Renaming {
  std::string known_as;
  StreamSpec with_all_names;  // the old and the new
  StreamSpec renamed;
};

struct StreamChanges {
  std::vector<StreamSpec> added;
  std::vector<Renaming> renamed;    // perhaps with new limits too
  std::vector<StreamSpec> limited;  // only their limits have changed
};

// A stream of `next` is a running one if they have a name in common. Throws ConfigError if `next`
// changes anything that needs a restart.
StreamChanges stream_changes(const Config& running, const Config& next);

}  // namespace snowgun
