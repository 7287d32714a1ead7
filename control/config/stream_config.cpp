#include "control/config/stream_config.h"

#include <algorithm>
#include <map>
#include <type_traits>

#include "control/config/counter_config.h"
#include "control/config/snowflake_config.h"
#include "control/config/store_config.h"
#include "core/base/text.h"

namespace snowgun {
namespace {

// A default value of each kind, in the variant's order.
template <class... Kinds>
std::vector<StreamKind> every_kind(std::type_identity<std::variant<Kinds...>> /*variant*/) {
  return {Kinds{}...};
}

StreamKind choose_kind(const Table& table) {
  const std::vector<StreamKind> kinds = every_kind(std::type_identity<StreamKind>());
  std::vector<std::string> names(kinds.size());
  std::ranges::transform(kinds, names.begin(), [](const StreamKind& kind) {
    return match(kind, [](const auto& each) { return each.kind; });
  });
  return kinds[table.choice("kind", names).value_or(0)];
}

StreamSpec read_stream(const std::string& name, const Table& table, const StreamContext& context) {
  table.at("", [&] { check_name(name); });
  StreamSpec spec{.name = name, .kind = choose_kind(table)};
  spec.max_batch = static_cast<std::uint32_t>(
      table.number("max_batch", 1, UINT32_MAX - 1).value_or(default_max_batch));
  spec.aliases = table.list("aliases");
  if (spec.aliases.size() > max_aliases)
    throw table.error("aliases", fmt::format("list at most {}", max_aliases));
  for (const std::string& alias : spec.aliases) table.at("aliases", [&] { check_name(alias); });
  match(
      spec.kind,
      [&](SnowflakeSpec& snowflake) { snowflake = read_snowflake(name, table, context); },
      [&](CounterSpec& counter) { counter = read_counter(table, context); },
      [&](CodeSpec& code) { code = read_code(table, context); });
  return spec;
}

void add_wire_name(std::map<std::uint32_t, std::string>& names, const std::string& name) {
  const auto [other, fresh] = names.emplace(crc32c(name), name);
  if (!fresh && other->second == name)
    throw ConfigError("the name {} is given twice; a name can belong to one stream", quote(name));
  if (!fresh) {
    throw ConfigError(
        "requests could not tell {} from {}, whose name has the same CRC-32C; rename one",
        quote(name), quote(other->second));
  }
  if (names.size() > max_stream_names)
    throw ConfigError("keep at most {} names and aliases in all", max_stream_names);
}

}  // namespace

std::vector<StreamSpec> read_streams(const Table& streams, const StreamContext& context) {
  auto tables = streams.tables();
  if (tables.empty()) tables.emplace_back("default", streams.table("default"));
  if (tables.size() > max_streams) {
    throw streams.error(
        "", fmt::format("there are {} streams; keep at most {}", tables.size(), max_streams));
  }
  std::vector<StreamSpec> specs;
  std::map<std::uint32_t, std::string> wire_names;
  for (const auto& [name, table] : tables) {
    specs.push_back(read_stream(name, table, context));
    for (const std::string& each : specs.back().names()) {
      const std::string key = each == name && specs.back().aliases.empty() ? "" : "aliases";
      table.at(key, [&] { add_wire_name(wire_names, each); });
    }
  }
  return specs;
}

}  // namespace snowgun
