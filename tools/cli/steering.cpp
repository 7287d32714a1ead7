// `snowgun drain`, `resume` and `clock accept`: commands for the daemon on this machine.
#include "control/admin/command_socket.h"
#include "control/config/config.h"
#include "control/store/state_dir.h"
#include "tools/cli/commands.h"
#include "tools/common/output.h"

namespace snowgun {
namespace {

struct SteeringOptions {
  ConfigSource source;
  AdminCommand command;
};

Path find_state_dir(const ConfigSource& source) {
  if (source.state_dir) return *source.state_dir;
  if (source.file) return load_config(source).state_dir;
  const Path system_wide = "/var/lib/snowgun";
  const Path own = default_state_dir();
  return !has_command_socket(own) && has_command_socket(system_wide) ? system_wide : own;
}

int run_steering(const SteeringOptions& options) {
  write_output(send_command(find_state_dir(options.source), options.command));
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
      program.subcommand("drain", "Send this host's clients to other servers", {"snowgun drain"});
  steer(drain, "drain");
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
