#include "tools/client/cpp/session/settings.h"

#include "control/os/key_file.h"
#include "core/base/errors.h"
#include "core/base/text.h"

namespace snowgun {

SharedSettings::SharedSettings(std::vector<std::string> servers, const ClientOptions& options)
    : watch(std::move(servers)) {
  constexpr unsigned max_flows = 64;
  if (options.flows < 1 || options.flows > max_flows)
    throw ConfigError("flows must be 1 to {}", max_flows);
  if (options.max_age < 1ms || options.max_age > 24h)
    throw ConfigError("max_age must be 1ms to 1d");
  if (options.deadline <= 0ns || options.deadline > 24h)
    throw ConfigError("the deadline must be above 0, and at most 1d");
  key = key_in(options.key_file);
  set_cushion(0ns, options.max_age);
}

void SharedSettings::set_cushion(Nanos wanted, Nanos max_age) {
  if (wanted < 0ns || wanted > max_age / 2) {
    throw ConfigError("the cushion must be above 0, and at most half of max_age, which is {}",
                      format_duration(max_age));
  }
  cushion = wanted > 0ns ? wanted : std::min<Nanos>(max_age / 4, 250ms);
}

std::optional<Key> key_in(const std::string& path) {
  return path.empty() ? std::nullopt : std::optional(read_key_file(path));
}

void note_set_aside(ClientStatistics& statistics, const std::string& stream,
                    const UsedClusters& used) {
  for (std::size_t i = 0; i < statistics.servers.size(); ++i) {
    const auto& why = used.why_set_aside(i);
    if (!why) continue;
    statistics.servers[i].healthy = false;
    statistics.servers[i].trouble =
        fmt::format("set aside for stream {}: {}", quote(stream), why->text());
  }
}

}  // namespace snowgun
