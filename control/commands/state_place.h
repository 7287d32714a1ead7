// The one way in which a command finds its daemon's state directory.
#pragma once

#include "control/config/config.h"

namespace snowgun {

struct StatePlace {
  Path path;
  bool is_stated = false;
  bool is_used = false;  // a daemon runs there or has served from it; or it is closed to this user
};

// --state-dir, or else the file's state_dir. Failing those, it is the user's own or the packaged
// service's: the one where a daemon is running, or else the one that a daemon has served from.
// Throws ConfigError if that does not tell them apart.
StatePlace find_state_dir(const ConfigSource& source);

}  // namespace snowgun
