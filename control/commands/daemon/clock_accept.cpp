// `snowgun clock accept`: the keeper gives up its floor and the clock is set, both or neither.
#include "control/commands/command.h"
#include "control/commands/running_daemon.h"

namespace snowgun {

struct ClockAcceptCommand {
  static CommandInfo info() {
    return {.words = "clock accept",
            .summary = "Adopt the wall clock after a step",
            .examples = {"snowgun clock accept --dry-run", "snowgun clock accept"},
            .effect = Effect::changes};
  }

  [[nodiscard]] std::string run(const DaemonContext& context) const {
    RunningDaemon& daemon = context.daemon;
    const auto lock = daemon.take_turn();
    return daemon.leases.call([&](LeaseKeeper& keeper, Store& store) -> std::string {
      // Whatever can refuse comes before the keeper's change.
      if (const auto stall = daemon.clock.heartbeat().stall()) throw Error("{}", stall->text());
      const UnixTime wall = wall_now();
      const auto [needed, effect] = keeper.accept_clock(
          wall, daemon.clock.moment(), context.dry_run,
          [&] { return editor_for(store, daemon.stop).read({Ledger::prefix}); });
      if (!needed) return "The clock agrees with the wall clock; there is nothing to accept.\n";
      if (!context.dry_run) daemon.clock.accept();
      return fmt::format("The wall clock's time, {}, is adopted.\n{}\n", format_time(wall), effect);
    });
  }
};
template AdminCommand make_command<ClockAcceptCommand>();

}  // namespace snowgun
