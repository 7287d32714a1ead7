// The commands for a configuration's store: `leases`, `whose`, `advance`, `store` and `streams`.
#include "control/commands/adopt.h"
#include "control/commands/state_place.h"
#include "control/commands/store_commands.h"
#include "control/store/open_store.h"
#include "core/base/text.h"
#include "tools/cli/admin/commands.h"
#include "tools/common/output.h"

namespace snowgun {
namespace {

// Each becomes an argument of the command, if it is given.
struct StoreOptions {
  ConfigSource source;
  AdminCommand command;
  std::map<std::string, bool> flags;
  std::map<std::string, std::optional<std::string>> values;
  std::vector<std::string> forgotten;
  const ConfigSource* before = nullptr;  // flags given ahead of the subcommand
};

void warn(const std::string& text) { complain("warning: " + text); }

std::string adopt_here(const AdminCommand& command, const Config& config) {
  // A dry run only reads, so it can be tried while the daemon still serves from its old store.
  const StateDir directory = command.dry_run && exists(config.state_dir)
                                 ? StateDir(config.state_dir, StateDir::Unlocked{})
                                 : StateDir(config.state_dir);
  const auto store = open_store(config.store, [&]() -> const StateDir& { return directory; });
  const StoreCommand call{command, config, *store, directory.read_host_state(), false, warn};
  return with_dry_run_note(command, see_adoption_through(call, adopt_store(call, directory, true)));
}

std::string accept_move(const AdminCommand& command, const Config& config) {
  if (is_shared(config.store))
    return "With a shared store a copy joins as a new host, so there is nothing to do.\n";
  if (!FileStore(StateDir(config.state_dir, StateDir::Unlocked{}), Copies::accepted).is_copy())
    return fmt::format("The store in {} is no copy.\n", config.state_dir.string());
  const StateDir directory(config.state_dir);
  if (!command.dry_run) FileStore(directory, Copies::accepted).make_original();
  return fmt::format("The store in {} may serve. Delete the directory that it was copied from.\n",
                     config.state_dir.string());
}

// A default directory that no daemon has served from may hold a store that none ever will.
void require_place(const AdminCommand& command, const Config& config, const StatePlace& place) {
  if (place.is_used || is_shared(config.store) || command.name == "init") return;
  if (!place.is_stated) {
    throw Error(
        "no daemon has served from {}; name the daemon's state directory with --state-dir, or with "
        "state_dir in the file",
        place.path.string());
  }
  if (!has_file_store(place.path) && command.name != "recover" && command.name != "adopt")
    throw Error("{}", explain_standing(Standing::no_store, {}, {}, config.store_choice()));
}

// What these do depends on the host's past, so they must not take a closed directory for a new one.
HostState memory_for(const AdminCommand& command, const StatePlace& place) {
  const bool needs_memory = command.name == "init" || command.name == "recover";
  return needs_memory && (place.is_used || exists(place.path))
             ? StateDir(place.path, StateDir::Unlocked{}).read_host_state()
             : host_state_if_readable(place.path);
}

// A daemon that holds the state directory runs the command on our behalf, if that is needed.
std::string run_here_or_in_daemon(const AdminCommand& command, const Config& config,
                                  const StatePlace& place) {
  std::optional<StateDir> directory;
  std::unique_ptr<Store> store;
  try {
    if (command.name == "adopt") return adopt_here(command, config);
    if (command.name == "moved") return with_dry_run_note(command, accept_move(command, config));
    store = open_store(
        config.store, [&]() -> const StateDir& { return directory.emplace(config.state_dir); },
        command.only_reads() || command.name == "recover" ? Copies::accepted : Copies::refused);
  } catch (const StateDirBusy&) {
    return send_command(config.state_dir, command);
  }
  return run_store_command({command, config, *store, memory_for(command, place), false, warn});
}

int run_on_store(const StoreOptions& options) {
  ConfigSource source = options.source;
  if (options.before != nullptr && !source.file) source.file = options.before->file;
  if (options.before != nullptr && !source.state_dir) source.state_dir = options.before->state_dir;
  Config config = load_config(source);
  const StatePlace place = find_state_dir(source);
  config.state_dir = place.path;
  require_place(options.command, config, place);
  AdminCommand command = options.command;
  for (const auto& [name, given] : options.flags) {
    if (given) command.arguments[name];
  }
  for (const auto& [name, value] : options.values) {
    if (!value) continue;
    command.arguments[name] = name.starts_with("from") ? absolute(Path(*value)).string()
                              : name == "margin" ? std::to_string(parse_count(*value, 0, INT64_MAX))
                                                 : *value;
  }
  if (!options.forgotten.empty()) command.arguments["forget"] = join(options.forgotten, "\n");
  if (source.file) {
    command.arguments["store"] =
        config.store_choice().describe(command.name == "adopt" ? config.cluster : ClusterId::none);
  }
  write_output(run_here_or_in_daemon(command, config, place));
  return 0;
}

StoreOptions& on_store(Command& command, const std::string& name) {
  StoreOptions& options = command.keep(run_on_store);
  options.command.name = name;
  command
      .option("--config FILE", options.source.file,
              "A daemon's configuration, which names the store")
      .option("--state-dir DIR", options.source.state_dir, "The daemon's state directory");
  if (!options.command.only_reads())
    command.flag("--dry-run", options.command.dry_run, "Only say what would happen");
  return options;
}

void add_whose(Command& program) {
  Command whose = program.subcommand(
      "whose", "Name the host that issued a Snowflake id",
      {"snowgun whose 209715200000151557 --config /etc/snowgun/snowgun.toml --stream orders"});
  StoreOptions& options = on_store(whose, "whose");
  whose.required("ID", options.command.arguments["id"], "The id")
      .option("--stream NAME", options.values["stream"], "Its stream, if the file has several")
      .flag("--json", options.flags["json"], "Print an object");
}

void add_advance(Command& program) {
  Command advance = program.subcommand(
      "advance", "Make a stream continue above an id; it never lowers anything",
      {"snowgun advance --config snowgun.toml --stream tweets --to 1050118621198921728 --dry-run"});
  StoreOptions& options = on_store(advance, "advance");
  advance.required("--stream NAME", options.command.arguments["stream"], "The stream")
      .option("--to VALUE", options.values["to"],
              "The last id or value in use elsewhere; or for ids, a date and time")
      .flag("--as-id", options.flags["as_id"], "--to is an id, though it looks like a time")
      .option("--tenant N", options.values["tenant"],
              "The number or name of the tenant whose counter it is")
      .option("--from-state-dir DIR", options.values["from"],
              "Instead of --to: pass every counter of this stopped file store")
      .option("--forget NAME", options.forgotten,
              "Stop waiting for a host that has gone for good; may be repeated")
      .flag("--force", options.flags["force"],
            "Allow a time over an hour ahead, or a counter's end; "
            "or say that every tenant has been moved");
}

void add_store(Command& program) {
  const std::string to_init = "snowgun store init --config snowgun.toml";
  const std::string to_adopt = "snowgun store adopt --config snowgun.toml --dry-run";
  const std::string to_recover = "snowgun store recover --config snowgun.toml --dry-run";
  Command store = program.subcommand("store", "Set up the store, move to it, or repair it",
                                     {to_init, to_adopt, to_recover});

  Command init = store.subcommand(
      "init", "Make the store, unless it exists, and print its cluster id", {to_init});
  on_store(init, "init");

  Command adopt =
      store.subcommand("adopt", "Move this host to the store that its file names", {to_adopt});
  StoreOptions& adopting = on_store(adopt, "adopt");
  adopt
      .option("--from-config FILE", adopting.values["from_config"],
              "A configuration that names the old store, if the host cannot find it")
      .flag("--last", adopting.flags["last"], "No other host is left to move: finish the move")
      .flag("--force", adopting.flags["force"], "Go on where a refusal says that this allows it");

  Command moved = store.subcommand(
      "moved", "Say that this copy of a file store is the latest, and replaces its original",
      {"snowgun store moved --config snowgun.toml"});
  on_store(moved, "moved");

  Command recover =
      store.subcommand("recover", "Make a restored or wiped store safe to use", {to_recover});
  StoreOptions& recovering = on_store(recover, "recover");
  recover
      .option("--margin N", recovering.values["margin"],
              "How many values every counter skips, beyond what this host remembers; needed if "
              "there are any")
      .option("--to TIME", recovering.values["to"],
              "Raise ceilings at least to this time, if some clock has been ahead")
      .flag("--force", recovering.flags["force"], "Go on where a refusal says that this allows it");
}

void add_streams(Command& program) {
  const std::string to_retire = "snowgun streams retire tickets --config snowgun.toml --dry-run";
  Command streams =
      program.subcommand("streams", "List the store's streams, or create or retire one",
                         {"snowgun streams --config /etc/snowgun/snowgun.toml", to_retire});
  StoreOptions& listing = on_store(streams, "streams");
  streams.flag("--json", listing.flags["json"], "Print an object a line")
      .option("--tenants NAME", listing.values["tenants"],
              "List this stream's counters, by tenant");

  Command create = streams.subcommand(
      "create", "Say that a stream in the file is new, and is no other stream renamed",
      {"snowgun streams create jobs --config snowgun.toml"});
  StoreOptions& creating = on_store(create, "create");
  creating.before = &listing.source;
  create.required("NAME", creating.command.arguments["stream"], "The stream");

  Command retire = streams.subcommand(
      "retire", "Free a stream's records, and keep its highest point", {to_retire});
  StoreOptions& retiring = on_store(retire, "retire");
  retiring.before = &listing.source;
  retire.required("NAME", retiring.command.arguments["stream"], "The stream")
      .flag("--force", retiring.flags["force"], "Allow a ceiling far ahead");
}

}  // namespace

void add_store_commands(Command& program) {
  Command leases = program.subcommand("leases", "List who holds which workers, and until when",
                                      {"snowgun leases --config /etc/snowgun/snowgun.toml"});
  leases.flag("--json", on_store(leases, "leases").flags["json"], "Print an object a line");
  add_whose(program);
  add_advance(program);
  add_store(program);
  add_streams(program);
}

}  // namespace snowgun
