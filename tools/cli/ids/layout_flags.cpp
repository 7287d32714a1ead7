#include "tools/cli/ids/layout_flags.h"

#include "control/config/config.h"

namespace snowgun {

void LayoutFlags::add_to(Command& command) {
  command
      .option("--layout NAME", name,
              "snowflake (default), twitter, discord, instagram, sonyflake, compact or js53")
      .option("--epoch TIME", epoch, "Another epoch for that layout")
      .option("--config FILE", config, "Take the layout from this configuration instead")
      .option("--stream NAME", stream, "The stream in that configuration (default: default)");
}

Layout LayoutFlags::layout() const {
  if (config) {
    if (name || epoch)
      throw ConfigError("--config states the layout; leave out --layout and --epoch");
    const StreamSpec spec = load_config({.file = config}).stream(stream.value_or("default"));
    return spec.match_source([](const SnowflakeSpec& snowflake) { return snowflake.layout; },
                             [&](const CounterSpec&) -> Layout {
                               throw ConfigError("stream {} has no layout: its ids hold no time",
                                                 spec.name);
                             });
  }
  if (stream) throw ConfigError("--stream names a stream of a configuration; add --config FILE");
  Layout chosen = find_layout(name.value_or("snowflake")).layout;
  if (epoch) chosen.epoch = parse_time(*epoch);
  chosen.validate();
  return chosen;
}

}  // namespace snowgun
