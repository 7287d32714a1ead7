#include "control/config/reload.h"

#include "core/base/text.h"

namespace snowgun {

std::vector<StreamSpec> streams_added(const Config& running, const Config& next) {
  const std::pair<const char*, bool> fixed[] = {
      {"name", running.name == next.name},
      {"state_dir", running.state_dir == next.state_dir},
      {"[dataplane], apart from allow and key_files,", running.dataplane == next.dataplane},
      {"[admin]", running.admin == next.admin},
      {"[store]", running.store == next.store && running.lease == next.lease},
      {"[clock]", running.clock == next.clock && running.counter == next.counter},
      {"[alerts]", running.alerts == next.alerts}};
  for (const auto& [part, same] : fixed) {
    if (!same) throw ConfigError("{} has changed, which needs a restart", part);
  }
  std::vector<StreamSpec> added = next.streams;
  for (const StreamSpec& stream : running.streams) {
    if (std::erase(added, stream) == 0)
      throw ConfigError("stream {} has been changed or removed, which needs a restart",
                        quote(stream.name));
  }
  return added;
}

}  // namespace snowgun
