#include "control/commands/state_place.h"

#include "control/commands/command_socket.h"
#include "control/store/state_dir.h"

namespace snowgun {
namespace {

enum class Use : std::uint8_t { none, earlier, running };

Use use_of(const Path& directory) {
  if (daemon_in(directory) == DaemonPresence::running) return Use::running;
  return is_closed(directory) || host_state_if_readable(directory).has_served() ? Use::earlier
                                                                                : Use::none;
}

}  // namespace

StatePlace find_state_dir(const ConfigSource& source) {
  if (const auto stated = stated_state_dir(source))
    return {*stated, true, use_of(*stated) != Use::none};
  const Path own = default_state_dir();
  const Use own_use = use_of(own);
  const Use system_use = own != system_state_dir ? use_of(system_state_dir) : Use::none;
  if (own_use != Use::none && own_use == system_use) {
    throw ConfigError(
        "daemons have used both {} and {}; name the one that you mean with --state-dir, or with "
        "state_dir in the file",
        own.string(), system_state_dir);
  }
  return {system_use > own_use ? system_state_dir : own, false,
          std::max(own_use, system_use) != Use::none};
}

}  // namespace snowgun
