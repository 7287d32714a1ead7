// `snowgun bounds`
#include <algorithm>

#include "core/base/errors.h"
#include "tools/cli/ids/commands.h"
#include "tools/cli/ids/layout_flags.h"
#include "tools/common/output.h"

namespace snowgun {
namespace {

struct BoundsOptions {
  LayoutFlags layout;
  std::string from;
  std::string to;
};

int run_bounds(const BoundsOptions& options) {
  const Layout layout = options.layout.layout();
  if (layout.order == FieldOrder::worker_time_sequence) {
    throw ConfigError("this layout sorts by worker first, so a period is not one range of ids");
  }
  const UnixTime from = parse_time(options.from);
  const UnixTime to = parse_time(options.to);
  if (from > to)
    throw ConfigError("--from, {}, is after --to, {}", format_time(from), format_time(to));
  const Tick first = std::max<Tick>(layout.tick_at(from), 0);
  const Tick last = std::min(layout.tick_at(to), layout.last_tick());
  if (first > last) {
    throw ConfigError("the period is outside the layout, which runs from {} to {}",
                      format_time(layout.epoch), format_time(layout.end()));
  }
  print("{}\n{}\n", layout.compose({.tick = first}), layout.compose({.tick = last + 1}) - 1);
  return 0;
}

}  // namespace

void add_bounds(Command& program) {
  Command command =
      program.subcommand("bounds", "Print the lowest and the highest id of a period, for BETWEEN",
                         {"snowgun bounds --from 2026-03-01 --to 2026-03-01T23:59:59.999Z"});
  BoundsOptions& options = command.keep(run_bounds);
  command
      .required("--from TIME", options.from,
                "Its first instant: a date, a time (UTC unless stated), or Unix ms")
      .required("--to TIME", options.to, "Its last instant; a date alone is that day's start");
  options.layout.add_to(command);
}

}  // namespace snowgun
