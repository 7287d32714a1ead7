// `snowgun drain` and `resume`. Neither waits for the store, the disk or another command.
#include <utility>

#include "control/commands/command.h"
#include "control/commands/running_daemon.h"

namespace snowgun {

// For `drain --wait`.
struct CountRequestsCommand {
  static CommandInfo info() { return {.words = "count requests"}; }

  // Only requests for ids hold up a drain: a client that has moved may still ask questions.
  [[nodiscard]] std::string run(const DaemonContext& context) const {
    const Snapshot snapshot = context.daemon.observer.snapshot();
    std::uint64_t total = 0;
    for (const StreamSnapshot& stream : snapshot.streams) {
      for (const LaneSnapshot& lane : stream.lanes) total += lane.count_of(Status::draining);
    }
    return std::to_string(total);
  }
};
template AdminCommand make_command<CountRequestsCommand>();

struct DrainCommand {
  bool wait = false;
  Nanos timeout = 30s;

  static CommandInfo info() {
    return {.words = "drain",
            .summary = "Send this host's clients to other servers",
            .examples = {"snowgun drain", "snowgun drain --wait && systemctl restart snowgund"},
            .effect = Effect::steers};
  }

  Arguments arguments() {
    return {{"--wait", &wait, "Return only once clients have stopped asking"},
            {"--timeout TIME", &timeout, "When to give up waiting"}};
  }

  [[nodiscard]] std::string run(const DaemonContext& context) const {
    for (const auto& link : context.daemon.links) link->set_draining(true);
    return "Draining: clients are told to go elsewhere. The ranges are kept.\n";
  }

  // A client that has another server stays away for 10 s once told. One that has not keeps asking,
  // and even an idle one refreshes its ids within a second.
  [[nodiscard]] std::string follow(const Path& state_dir) const {
    if (!wait) return "";
    constexpr Nanos quiet_spell = 1500ms;
    const BootTime start = boot_now();
    BootTime heard_at = start;
    for (std::string count; boot_now() - heard_at < quiet_spell;
         std::this_thread::sleep_for(50ms)) {
      const std::string latest =
          send_command(state_dir, {CountRequestsCommand::info().name()}, 1min);
      if (std::exchange(count, latest) == latest) continue;
      heard_at = boot_now();
      if (heard_at - start > timeout) {
        throw Error(
            "clients are still asking after {}, because some have no other server, "
            "or because new ones keep starting; the host stays drained",
            format_duration(timeout));
      }
    }
    return "Its clients have moved.\n";
  }
};
template AdminCommand make_command<DrainCommand>();

struct ResumeCommand {
  static CommandInfo info() {
    return {.words = "resume",
            .summary = "Put a drained host back in service",
            .examples = {"snowgun resume"},
            .effect = Effect::steers};
  }

  [[nodiscard]] std::string run(const DaemonContext& context) const {
    for (const auto& link : context.daemon.links) link->set_draining(false);
    return "In service.\n";
  }
};
template AdminCommand make_command<ResumeCommand>();

}  // namespace snowgun
