#include "control/commands/route.h"

#include "control/commands/command_socket.h"
#include "control/store/open_store.h"

namespace snowgun {
namespace {

constexpr Nanos usual_answer_time = 1min;
constexpr Nanos store_change_time = 1h;  // there may be a million counters to go through

// A default directory that no daemon has served from may hold a store that none ever will.
void require_place(Needs needs, const Config& config, const StatePlace& place) {
  if (place.is_used || is_shared(config.store) || needs == Needs::nothing) return;
  if (!place.is_stated) {
    throw Error(
        "no daemon has served from {}; name the daemon's state directory with --state-dir, or with "
        "state_dir in the file",
        place.path.string());
  }
  if (needs == Needs::store && !has_file_store(place.path))
    throw Error("{}", explain_standing(Standing::no_store, {}, {}, config.store_choice()));
}

// A command that may make a store must not take a closed directory for a new one.
HostState host_state_for(Needs needs, const StatePlace& place) {
  return needs != Needs::store && (place.is_used || exists(place.path))
             ? StateDir(place.path, StateDir::Unlocked{}).read_host_state()
             : host_state_if_readable(place.path);
}

class CommandRoute {
 public:
  CommandRoute(const AdminCommand& command, const ConfigSource& source, const StatePlace& place,
               const Warn& warn)
      : command_(command), info_(command.info), source_(source), place_(place), warn_(warn) {}

  // It reads no more of the file, so that a daemon can be steered while that is wrong.
  std::string operator()(const CommandRun<DaemonContext>& /*run*/) const {
    return send_command(place_.path, request(), usual_answer_time);
  }

  std::string operator()(const CommandRun<StoreContext>& run) const {
    const Config config = load();
    if (!is_shared(config.store) && has_daemon()) return send(config.store_choice().describe({}));
    std::optional<StateDir> directory;
    const auto store = open_store(
        config.store, [&]() -> const StateDir& { return directory.emplace(place_.path); },
        info_.effect == Effect::reads || info_.changes_copies ? Copies::accepted : Copies::refused);
    return command_.with_note(
        run(context_for(config, *store, host_state_for(info_.needs, place_))));
  }

  std::string operator()(const CommandRun<HostContext>& run) const {
    const Config config = load();
    if (!command_.dry_run && has_daemon())
      return send(config.store_choice().describe(config.cluster));
    const StateDir directory = command_.dry_run && exists(place_.path)
                                   ? StateDir(place_.path, StateDir::Unlocked{})
                                   : StateDir(place_.path);
    const auto store = open_store(config.store, [&]() -> const StateDir& { return directory; });
    return command_.with_note(
        run({context_for(config, *store, directory.read_host_state()), directory}));
  }

  std::string operator()(const CommandRun<LocalContext>& run) const {
    return command_.with_note(run({load(), command_.dry_run}));
  }

 private:
  // A user who may not open the socket learns that by trying.
  [[nodiscard]] bool has_daemon() const { return daemon_in(place_.path) != DaemonPresence::absent; }

  [[nodiscard]] Config load() const {
    Config config = load_config(source_);
    config.state_dir = place_.path;
    require_place(info_.needs, config, place_);
    return config;
  }

  [[nodiscard]] StoreContext context_for(const Config& config, Store& store,
                                         HostState host_state) const {
    return {config, store, std::move(host_state), info_.effect, command_.dry_run, warn_};
  }

  [[nodiscard]] CommandRequest request() const {
    return {info_.name(), command_.dry_run, write_arguments(command_.arguments)};
  }

  [[nodiscard]] std::string send(const std::string& store) const {
    CommandRequest sent = request();
    if (source_.file) sent.arguments[CommandRequest::store_key] = store;
    return send_command(place_.path, sent,
                        info_.effect == Effect::reads ? usual_answer_time : store_change_time);
  }

  const AdminCommand& command_;
  const CommandInfo& info_;
  const ConfigSource& source_;
  const StatePlace& place_;
  const Warn& warn_;
};

}  // namespace

std::string route_command(const AdminCommand& command, const ConfigSource& source,
                          const StatePlace& place, const Warn& warn) {
  return std::visit(CommandRoute(command, source, place, warn), command.run);
}

}  // namespace snowgun
