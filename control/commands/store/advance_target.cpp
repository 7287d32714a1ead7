#include "control/commands/store/advance_target.h"

#include <optional>

#include "core/base/errors.h"
#include "core/base/text.h"

namespace snowgun {
namespace {

using std::chrono::sys_days;
using std::chrono::year;

// Microseconds and nanoseconds are as large as real ids, so they count only near the present.
std::optional<std::string> as_time(std::uint64_t number, UnixTime now) {
  constexpr Nanos nearby = 30 * 24h;
  for (const Nanos unit : {Nanos(1s), Nanos(1ms), Nanos(1us), Nanos(1ns)}) {
    const UnixTime from = unit >= 1ms ? UnixTime(sys_days{year{2000} / 1 / 1}) : now - nearby;
    const UnixTime to = unit >= 1ms ? UnixTime(sys_days{year{2100} / 1 / 1}) : now + nearby;
    if (number > INT64_MAX) break;
    const auto count = static_cast<std::int64_t>(number);
    if (count >= from.time_since_epoch() / unit && count <= to.time_since_epoch() / unit)
      return format_time(UnixTime(count * unit));
  }
  const auto packed = as_packed_date(std::to_string(number));
  return packed && *packed >= sys_days{year{2000} / 1 / 1} ? std::optional(format_time(*packed))
                                                           : std::nullopt;
}

}  // namespace

UnixTime advance_target(const std::string& text, const Layout& layout, bool is_id, UnixTime now) {
  const auto id = to_unsigned(trim(text));
  if (!id && is_id) throw ConfigError("--as-id: {} is not an id; write it in decimal", quote(text));
  if (!id) return parse_period_end(text);
  const auto time = is_id ? std::nullopt : as_time(*id, now);
  if (!layout.holds(*id)) {
    throw ConfigError("{} is not an id of this stream's layout{}", *id,
                      time ? "; for the time, write --to " + *time : "");
  }
  const UnixTime of_id = layout.start_of(layout.decompose(*id).tick);
  if (time) {
    throw ConfigError(
        "{} is ambiguous: it could be a time, or an id of {}. For the time, write --to {}; for the "
        "id, add --as-id",
        *id, format_time(of_id), *time);
  }
  return of_id;
}

}  // namespace snowgun
