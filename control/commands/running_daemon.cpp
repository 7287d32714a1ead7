#include "control/commands/running_daemon.h"

#include "control/commands/table.h"
#include "control/os/log.h"
#include "control/services/stopping.h"
#include "core/base/match.h"
#include "core/base/text.h"

namespace snowgun {
namespace {

AdminCommand command_named(const std::string& name) {
  for (AdminCommand& command : all_commands()) {
    if (command.info.name() == name) return std::move(command);
  }
  throw ConfigError("this daemon has no command {}", quote(name));
}

// The file may have been edited since this daemon read it.
void require_own_store(const Config& config, const std::string& named, ClusterId pinned) {
  const std::string own = config.store_choice().describe(pinned);
  if (named.empty() || named == own) return;
  throw Error(
      "a daemon is running in {} with the store {}, not {}; stop it, or restart it with this file",
      config.state_dir.string(), own, named);
}

void log_command_warning(const std::string& text) { log(LogLevel::warning, "{}", text); }

}  // namespace

std::unique_lock<std::mutex> RunningDaemon::take_turn() {
  std::unique_lock lock(*turn, std::defer_lock);
  while (!lock.try_lock()) {
    throw_if_stopping(stop);
    if (const auto stall = leases.lasting_stall()) throw Error("{}", stall->text());
    std::this_thread::sleep_for(10ms);
  }
  return lock;
}

std::string RunningDaemon::run(CommandRequest request) {
  AdminCommand command = command_named(request.name);
  const Effect effect = command.info.effect;
  std::string named_store;
  if (!std::holds_alternative<CommandRun<DaemonContext>>(command.run)) {
    if (auto named = request.arguments.extract(CommandRequest::store_key))
      named_store = named.mapped();
  }
  read_arguments(std::move(request.arguments), command.arguments);
  command.dry_run = request.dry_run;
  if (command.dry_run && effect != Effect::changes)
    throw ConfigError("{} has no dry run", quote(command.info.words));
  if (!command.dry_run && effect != Effect::reads)
    log(LogLevel::info, "an operator has asked for {}", quote(request.name));

  LentStore store(leases);
  const auto store_context = [&](ClusterId pinned) -> StoreContext {
    require_own_store(*config, named_store, pinned);
    return {*config, store, leases.host_state(), effect, command.dry_run, log_command_warning,
            this,    stop};
  };
  return command.with_note(match(
      command.run,
      [&](const CommandRun<DaemonContext>& work) {
        return work({*this, command.dry_run});
      },
      [&](const CommandRun<StoreContext>& work) {
        const auto lock = take_turn();
        return work(store_context(ClusterId::none));
      },
      [&](const CommandRun<HostContext>& work) {
        const auto lock = take_turn();
        return work({store_context(config->cluster), directory});
      },
      [&](const CommandRun<LocalContext>&) -> std::string {
        throw ConfigError("{} does not run in a daemon", quote(command.info.words));
      }));
}

}  // namespace snowgun
