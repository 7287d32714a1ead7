#include "control/config/reload.h"

#include <algorithm>
#include <map>
#include <set>

#include "core/base/text.h"
#include "core/store/stream_names.h"

namespace snowgun {
namespace {

// The only list of what may change. A field that it does not name needs a restart.
Config without_reloadable(Config config) {
  config.access = {};
  config.streams.clear();
  config.log = {};
  return config;
}

// Only for the message: it decides nothing.
const char* changed_part(const Config& running, const Config& next) {
  if (running.name != next.name) return "name";
  if (running.state_dir != next.state_dir) return "state_dir";
  if (running.dataplane != next.dataplane)
    return "[dataplane], apart from allow, key_files and allow_unsigned,";
  if (running.admin != next.admin || running.admin_allow != next.admin_allow ||
      running.advertised_admin != next.advertised_admin)
    return "[admin]";
  if (running.store != next.store || running.cluster != next.cluster ||
      running.lease != next.lease || running.max_outage != next.max_outage)
    return "[store]";
  if (running.clock != next.clock || running.tsc != next.tsc) return "[clock]";
  if (running.alerts != next.alerts) return "[alerts]";
  return "a setting";
}

// The only list of what may change in a stream.
StreamSpec with_reloadable_of(StreamSpec spec, const StreamSpec& other) {
  spec.name = other.name;
  spec.aliases = other.aliases;
  spec.max_batch = other.max_batch;
  auto* snowflake = std::get_if<SnowflakeSpec>(&spec.kind);
  if (snowflake != nullptr) snowflake->doubt = doubt_about(other);
  auto* counter = std::get_if<CounterSpec>(&spec.kind);
  const auto* others = std::get_if<CounterSpec>(&other.kind);
  if (counter != nullptr && others != nullptr) {
    counter->max = others->max;
    counter->max_tenants = others->max_tenants;
    counter->paced = others->paced;
  }
  auto* code = std::get_if<CodeSpec>(&spec.kind);
  if (const auto* theirs = std::get_if<CodeSpec>(&other.kind);
      code != nullptr && theirs != nullptr) {
    code->counter.max = theirs->counter.max;
    code->counter.paced = theirs->counter.paced;
  }
  return spec;
}

Renaming renaming_of(const StreamSpec& running, const StreamSpec& next) {
  Renaming renaming{running.name, next, next};
  for (const std::string& name : running.names()) {
    if (std::ranges::count(next.names(), name) == 0)
      renaming.with_all_names.aliases.push_back(name);
  }
  return renaming;
}

using StreamsByName = std::map<std::string, const StreamSpec*>;

const StreamSpec* running_as(const StreamSpec& next, const StreamsByName& running) {
  const StreamSpec* same = nullptr;
  for (const std::string& name : next.names()) {
    const auto found = running.find(name);
    if (found == running.end()) continue;
    if (same != nullptr && same != found->second) {
      throw ConfigError("streams {} and {} would become one, which needs a restart",
                        quote(same->name), quote(found->second->name));
    }
    same = found->second;
  }
  return same;
}

}  // namespace

StreamChanges stream_changes(const Config& running, const Config& next) {
  if (without_reloadable(running) != without_reloadable(next))
    throw ConfigError("{} has changed, which needs a restart", changed_part(running, next));
  StreamsByName by_name;
  for (const StreamSpec& stream : running.streams) {
    for (const std::string& name : stream.names()) by_name[name] = &stream;
  }
  StreamChanges changes;
  std::set<const StreamSpec*> kept;
  for (const StreamSpec& stream : next.streams) {
    const StreamSpec* same = running_as(stream, by_name);
    if (same == nullptr) {
      changes.added.push_back(stream);
    } else if (with_reloadable_of(*same, stream) == stream) {
      if (!kept.insert(same).second)
        throw ConfigError(
            "{} is a name of stream {} for good, and cannot become a stream of its own",
            quote(stream.name), quote(same->name));
      if (same->names() != stream.names()) {
        changes.renamed.push_back(renaming_of(*same, stream));
      } else if (*same != stream) {
        changes.limited.push_back(stream);
      }
    } else {
      throw ConfigError("stream {} has been changed or removed, which needs a restart",
                        quote(same->name));
    }
  }
  for (const StreamSpec& stream : running.streams) {
    if (kept.contains(&stream)) continue;
    throw ConfigError(
        "stream {} has been changed or removed, which needs a restart{}", quote(stream.name),
        changes.added.empty() ? "" : "; to rename it, list its old name in `aliases`");
  }
  return changes;
}

}  // namespace snowgun
