#include "core/keeper/clock_acceptance.h"

#include "core/base/errors.h"
#include "core/base/text.h"
#include "core/host/claimant.h"

namespace snowgun {

ClockAcceptance prepare_for_clock(KeeperContext& host, UnixTime wall, const Moment& moment,
                                  bool dry_run, const std::function<Ledger()>& read_store) {
  // Setting a clock that is only being slewed would give up the order of ids for nothing.
  if (moment.trusted && abs(wall - moment.now) <= host.settings.max_offset && !host.behind_floor)
    return {};
  if (wall >= moment.now && wall >= host.state.floor())
    return {true, "The cores keep their ranges."};
  if (const auto* refusing = host.tenure.as<Refusing>()) throw Error("{}", refusing->reason);
  if (host.view.is_stale())
    throw Error("the store cannot be read, so no range can be chosen: {}", host.stats.error);
  if (const StreamSpec* stream = stream_without_room(host.ranges, read_store(), wall)) {
    throw Error(
        "stream {} has too few free ranges whose ceilings are before {}, so ids could repeat; "
        "widen its workers, or wait for the clock to pass them",
        quote(stream->name), format_time(wall));
  }
  if (!dry_run) {
    host.ranges.halt();
    host.ranges.give_up();
    host.right.first_claim = {};
    host.right.note_streams_changed();
    host.tenure.on_clock_set_back();
    host.state.forget_past(host.random);
    host.ranges.allow_earlier_ticks();
    host.view.mark_stale();
  }
  return {
      true,
      "The cores move to ranges whose ceilings have passed. New ids may sort before older ones."};
}

}  // namespace snowgun
