#include "tools/cli/ids/layout_flags.h"

#include "control/config/config.h"
#include "core/base/text.h"

namespace snowgun {
namespace {

NamedLayout layout_of_stream(const StreamSpec& spec) {
  const Layout layout = spec.match_source(
      [](const SnowflakeSpec& snowflake) { return snowflake.layout; },
      [&](const CounterSpec&) -> Layout {
        throw ConfigError("stream {} has no layout: its ids hold no time", spec.name);
      });
  const auto known = named_layouts();
  const auto found = std::ranges::find(known, layout, &NamedLayout::layout);
  return found != known.end() ? *found : NamedLayout{"stream's", layout, false};
}

UnixTime epoch_in(const std::string& text) {
  // A configuration reads such digits as Unix milliseconds, and --from as a date.
  if (const auto date = as_packed_date(trim(text))) {
    throw ConfigError("--epoch: {} is ambiguous; for the date, write {}", quote(text),
                      format_time(*date));
  }
  return parse_unpacked_time(text);
}

}  // namespace

void LayoutFlags::add_to(Command& command) {
  command
      .option("--layout NAME", name,
              "snowflake (default), twitter, discord, instagram, sonyflake, mastodon, baidu, "
              "compact or js53")
      .option("--epoch TIME", epoch, "Another epoch for that layout")
      .option("--config FILE", config, "Take the layout from this configuration instead")
      .option("--stream NAME", stream, "The stream in that configuration (default: default)");
}

NamedLayout LayoutFlags::layout() const {
  if (config) {
    if (name || epoch)
      throw ConfigError("--config states the layout; leave out --layout and --epoch");
    return layout_of_stream(load_config({.file = config}).stream(stream.value_or("default")));
  }
  if (stream) throw ConfigError("--stream names a stream of a configuration; add --config FILE");
  NamedLayout chosen = find_layout(name.value_or("snowflake"));
  if (epoch) chosen.layout.epoch = epoch_in(*epoch);
  chosen.layout.validate_epoch();
  return chosen;
}

}  // namespace snowgun
