// `snowgun bounds`
#include <algorithm>

#include "control/os/system_clock.h"
#include "core/ids/mint.h"
#include "tools/cli/ids/commands.h"
#include "tools/cli/ids/format_flags.h"
#include "tools/cli/ids/layout_flags.h"

namespace snowgun {
namespace {

struct BoundsOptions {
  LayoutFlags layout;
  FormatFlags format;
  std::string from;
  std::string to;
};

std::pair<IdValue, IdValue> snowflake_bounds(const Layout& layout, UnixTime from, UnixTime to) {
  if (layout.order == FieldOrder::worker_time_sequence) {
    throw ConfigError("this layout sorts by worker first, so a period is not one range of ids");
  }
  const Tick first = std::max<Tick>(layout.tick_at(from), 0);
  const Tick last = std::min(layout.tick_at(to), layout.last_tick());
  if (first > last) {
    throw ConfigError("the period is outside the layout, which runs from {} to {}",
                      format_time(layout.epoch), format_time(layout.end()));
  }
  return {IdValue(layout.compose({.tick = first})),
          IdValue(layout.compose({.tick = last + 1}) - 1)};
}

int run_bounds(const BoundsOptions& options) {
  const Format format = options.format.format().value_or(Format::decimal);
  if (is_wide(format) && options.layout.is_stated())
    throw ConfigError("{} holds its time in one way, whatever the layout; leave the layout out",
                      name_of(format));
  const Layout layout = options.layout.layout().layout;
  const UnixTime now = wall_now();
  const UnixTime from = parse_time(options.from, now);
  const UnixTime to = parse_period_end(options.to, now);
  if (from > to)
    throw ConfigError("--from, {}, is after --to, {}", format_time(from), format_time(to));
  as_usage([&] {
    const auto [low, high] =
        is_wide(format) ? period_bounds(format, from, to) : snowflake_bounds(layout, from, to);
    for (const IdValue& id : {low, high})
      write_id(to_string(id, format, options.format.prefix.value_or("")), format);
  });
  return 0;
}

}  // namespace

void add_bounds(Command& program) {
  Command command =
      program.subcommand("bounds", "Print the lowest and the highest id of a period, for BETWEEN",
                         {"snowgun bounds --from 2026-03-01 --to 2026-03-31",
                          "snowgun bounds --from -7d --to now --format uuid7"});
  BoundsOptions& options = command.keep(run_bounds);
  command
      .required("--from TIME", options.from,
                "Its first instant: a date, a time (UTC unless stated), Unix ms, now, or a span "
                "from now such as -7d")
      .required("--to TIME", options.to, "Its last instant; a date alone includes that day");
  options.format.add_to(command,
                        "decimal (default), hex, base62, uuid7, uuid8, ulid, typeid or ksuid");
  options.layout.add_to(command);
}

}  // namespace snowgun
