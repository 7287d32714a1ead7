// `snowgun leases`, `advance` and `store recover`: commands for a configuration's store.
#include "control/commands/store_commands.h"
#include "control/store/open_store.h"
#include "tools/cli/admin/commands.h"
#include "tools/common/output.h"

namespace snowgun {
namespace {

struct StoreOptions {
  ConfigSource source;
  AdminCommand command;
  bool json = false;
  bool force = false;
  std::optional<std::string> to;
  std::optional<std::string> tenant;
  std::optional<std::string> from;
  std::optional<std::string> margin;
};

// A daemon that holds the store's directory runs the command on our behalf.
std::string run_here_or_in_daemon(const AdminCommand& command, const Config& config) {
  std::optional<StateDir> directory;
  const auto lock_directory = [&]() -> const StateDir& {
    if (command.name == "leases" && !exists(config.state_dir)) {
      throw Error("there is no state directory {}; name it with --config or --state-dir",
                  config.state_dir.string());
    }
    return directory.emplace(config.state_dir);
  };
  std::unique_ptr<Store> store;
  try {
    store = open_store(config.store, lock_directory);
  } catch (const StateDirBusy&) {
    return send_command(config.state_dir, command);
  }
  return run_store_command(command, config, *store);
}

int run_on_store(const StoreOptions& options) {
  const Config config = load_config(options.source);
  AdminCommand command = options.command;
  if (options.json) command.arguments["json"];
  if (options.force) command.arguments["force"];
  if (options.to) command.arguments["to"] = *options.to;
  if (options.tenant) command.arguments["tenant"] = *options.tenant;
  if (options.from) command.arguments["from"] = absolute(Path(*options.from));
  if (options.margin)
    command.arguments["margin"] = std::to_string(parse_count(*options.margin, 0, INT64_MAX));
  write_output(run_here_or_in_daemon(command, config));
  return 0;
}

StoreOptions& on_store(Command& command, const std::string& name) {
  StoreOptions& options = command.keep(run_on_store);
  options.command.name = name;
  command
      .option("--config FILE", options.source.file,
              "A daemon's configuration, which names the store")
      .option("--state-dir DIR", options.source.state_dir, "A file store's directory");
  if (name != "leases")
    command.flag("--dry-run", options.command.dry_run, "Only say what would happen");
  return options;
}

}  // namespace

void add_store_commands(Command& program) {
  Command leases = program.subcommand("leases", "List who holds which workers, and until when",
                                      {"snowgun leases --config /etc/snowgun/snowgun.toml"});
  leases.flag("--json", on_store(leases, "leases").json, "Print an object a line");

  Command advance = program.subcommand(
      "advance", "Make a stream continue above an id; it never lowers anything",
      {"snowgun advance --config snowgun.toml --stream tweets --to 1050118621198921728 --dry-run"});
  StoreOptions& advancing = on_store(advance, "advance");
  advance.required("--stream NAME", advancing.command.arguments["stream"], "The stream")
      .option("--to VALUE", advancing.to,
              "The last id or value in use elsewhere; or for ids, a date and time")
      .option("--tenant N", advancing.tenant, "The tenant whose counter it is")
      .option("--from-state-dir DIR", advancing.from,
              "Instead of --to: pass every counter of this stopped file store")
      .flag("--force", advancing.force,
            "Allow a time over an hour ahead, or a counter's end; "
            "or say that every tenant has been moved");

  const std::vector<std::string> examples{"snowgun store recover --config snowgun.toml --dry-run"};
  Command recover =
      program.subcommand("store", "Repair the store", examples)
          .subcommand("recover", "Make a restored or wiped store safe to use", examples);
  StoreOptions& recovering = on_store(recover, "recover");
  recover
      .option("--margin N", recovering.margin,
              "How many values every counter skips; needed if there are any")
      .option("--to TIME", recovering.to,
              "Raise ceilings at least to this time, if some clock has been ahead")
      .flag("--force", recovering.force, "Go on though this machine's clock and etcd's disagree");
}

}  // namespace snowgun
