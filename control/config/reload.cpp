#include "control/config/reload.h"

#include "core/base/text.h"

namespace snowgun {
namespace {

// The only list of what may change. A field that it does not name needs a restart.
Config without_reloadable(Config config) {
  config.allow.clear();
  config.keys.clear();
  config.streams.clear();
  return config;
}

// Only for the message: it decides nothing.
const char* changed_part(const Config& running, const Config& next) {
  if (running.name != next.name) return "name";
  if (running.state_dir != next.state_dir) return "state_dir";
  if (running.dataplane != next.dataplane) return "[dataplane], apart from allow and key_files,";
  if (running.admin != next.admin) return "[admin]";
  if (running.store != next.store || running.lease != next.lease) return "[store]";
  if (running.clock != next.clock || running.tsc != next.tsc) return "[clock]";
  if (running.alerts != next.alerts) return "[alerts]";
  return "a setting";
}

}  // namespace

std::vector<StreamSpec> streams_added(const Config& running, const Config& next) {
  if (without_reloadable(running) != without_reloadable(next))
    throw ConfigError("{} has changed, which needs a restart", changed_part(running, next));
  std::vector<StreamSpec> added = next.streams;
  for (const StreamSpec& stream : running.streams) {
    if (std::erase(added, stream) == 0)
      throw ConfigError("stream {} has been changed or removed, which needs a restart",
                        quote(stream.name));
  }
  return added;
}

}  // namespace snowgun
