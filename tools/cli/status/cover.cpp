#include "tools/cli/status/cover.h"

#include <algorithm>
#include <cmath>

#include "core/base/text.h"

namespace snowgun {

bool asks_for_cover(const Json& status) {
  return status.at("store").value("max_outage_s", 0.0) > 0;
}

std::string seconds_in_words(double seconds) {
  if (seconds <= 0) return "none";
  return describe_duration(Nanos(std::llround(std::clamp(seconds, 0.0, 1e9) * 1e9)));
}

std::string first_few(std::vector<std::string> names) {
  constexpr std::size_t most_named = 5;
  if (const std::size_t count = names.size(); count > most_named) {
    names.resize(most_named);
    names.push_back(fmt::format("and {} more", count - most_named));
  }
  return join(names);
}

std::optional<std::string> least_cover(const Json& status) {
  if (!asks_for_cover(status)) return std::nullopt;
  std::optional<double> least;
  for (const Json& stream : status.at("streams")) {
    if (const Json& cover = stream.at("cover_s"); !cover.is_null())
      least = std::min(least.value_or(cover), cover.get<double>());
  }
  return least ? std::optional(seconds_in_words(*least)) : std::nullopt;
}

std::map<std::string, std::vector<const Json*>> short_of_cover(const Json& status) {
  std::map<std::string, std::vector<const Json*>> streams;
  if (!asks_for_cover(status)) return streams;
  for (const Json& stream : status.at("streams")) {
    if (const std::string why = field(stream, "cover_limit"); !why.empty())
      streams[why].push_back(&stream);
  }
  return streams;
}

}  // namespace snowgun
