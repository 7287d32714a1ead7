// `snowgun drain`, `resume`, `reload` and `clock accept`: commands for the daemon on this machine.
#include <thread>

#include "control/commands/command_socket.h"
#include "control/commands/state_place.h"
#include "tools/cli/admin/commands.h"
#include "tools/common/output.h"

namespace snowgun {
namespace {

struct SteeringOptions {
  ConfigSource source;
  AdminCommand command;
  bool wait = false;
  Nanos timeout = 30s;
};

// A client that has another server stays away for 10 s once told. One that has not keeps asking,
// and even an idle one refreshes its ids within a second.
void wait_for_quiet(const Path& state_dir, Nanos timeout) {
  constexpr Nanos quiet_spell = 1500ms;
  const BootTime start = boot_now();
  BootTime heard_at = start;
  for (std::string count; boot_now() - heard_at < quiet_spell; std::this_thread::sleep_for(50ms)) {
    const std::string latest = send_command(state_dir, {"count requests"});
    if (std::exchange(count, latest) == latest) continue;
    heard_at = boot_now();
    if (heard_at - start > timeout) {
      throw Error(
          "clients are still asking after {}, because some have no other server, "
          "or because new ones keep starting; the host stays drained",
          format_duration(timeout));
    }
  }
  print("Its clients have moved.\n");
}

int run_steering(const SteeringOptions& options) {
  const Path state_dir = find_state_dir(options.source).path;
  write_output(send_command(state_dir, options.command));
  flush_output();
  if (options.wait) wait_for_quiet(state_dir, options.timeout);
  return 0;
}

SteeringOptions& steer(Command& command, const std::string& name) {
  SteeringOptions& options = command.keep(run_steering);
  options.command.name = name;
  command
      .option("--state-dir DIR", options.source.state_dir,
              "The daemon's (default: ~/.local/state/snowgun, or /var/lib/snowgun)")
      .option("--config FILE", options.source.file, "Take the directory from this configuration");
  return options;
}

}  // namespace

void add_steering(Command& program) {
  Command drain =
      program.subcommand("drain", "Send this host's clients to other servers",
                         {"snowgun drain", "snowgun drain --wait && systemctl restart snowgund"});
  SteeringOptions& draining = steer(drain, "drain");
  drain.flag("--wait", draining.wait, "Return only once clients have stopped asking")
      .option("--timeout TIME", draining.timeout, "When to give up waiting");
  Command reload = program.subcommand(
      "reload",
      "Take new streams, aliases, limits, access rules and log settings from the daemon's file",
      {"snowgun reload"});
  steer(reload, "reload");
  Command resume =
      program.subcommand("resume", "Put a drained host back in service", {"snowgun resume"});
  steer(resume, "resume");

  const std::vector<std::string> examples{"snowgun clock accept --dry-run", "snowgun clock accept"};
  Command accept = program.subcommand("clock", "Settle a clock fault", examples)
                       .subcommand("accept", "Adopt the wall clock after a step", examples);
  accept.flag("--dry-run", steer(accept, "clock accept").command.dry_run,
              "Only say what would happen");
}

}  // namespace snowgun
