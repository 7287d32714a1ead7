// `snowgun reload`, and SIGHUP: reads the file again. If that fails, the running one stays.
#include "control/config/reload.h"

#include "control/commands/command.h"
#include "control/commands/running_daemon.h"
#include "control/commands/stored_streams.h"
#include "control/config/memory_need.h"
#include "control/os/log.h"
#include "control/services/stopping.h"
#include "core/base/text.h"

namespace snowgun {
namespace {

void check_limits(const LeaseKeeper& keeper, const StreamChanges& changes) {
  for (const StreamSpec& stream : changes.limited) keeper.check_change(stream.name, stream);
  for (const Renaming& each : changes.renamed) keeper.check_change(each.known_as, each.renamed);
}

// Returns what the operator should know of the outcome.
std::string change_limits(LeaseKeeper& keeper, const std::vector<StreamSpec>& streams) {
  for (const StreamSpec& stream : streams) keeper.change_stream(stream.name, stream);
  keeper.publish_permits();
  const KeeperReport report = keeper.report();
  std::string notes;
  for (const StreamSpec& stream : streams) {
    if (report.streams.at(stream.name).counter_used < 1) continue;
    notes += fmt::format(
        "Stream {} has reserved every value up to its max, and is exhausted once those are used. ",
        quote(stream.name));
  }
  return notes;
}

void add_names(LeaseKeeper& keeper, const StreamChanges& changes, const CoreLink& link) {
  std::size_t fresh = 0;
  const auto count = [&](const StreamSpec& stream) {
    for (const std::string& name : stream.names())
      fresh += link.find(crc32c(name)) == nullptr ? 1 : 0;
  };
  std::ranges::for_each(changes.added, count);
  for (const Renaming& each : changes.renamed) count(each.renamed);
  if (fresh > link.room_for_names())
    throw ConfigError(
        "so many names have come and gone that there is no room for {} more, which needs a restart",
        fresh);
  for (const Renaming& each : changes.renamed)
    keeper.change_stream(each.known_as, each.with_all_names);
  for (const StreamSpec& stream : changes.added) keeper.add_stream(stream);
}

std::string apply_reload(RunningDaemon& daemon) {
  const auto lock = daemon.take_turn();
  if (!daemon.source.file)
    throw ConfigError("the daemon was started without --config, so there is nothing to reload");
  auto next = std::make_shared<const Config>(read_unless_stopping(
      daemon.stop, [source = daemon.source] { return load_config_to_serve(source); }));
  const StreamChanges changes = stream_changes(*daemon.config, *next);
  // A file that needs no more than the running one is taken, even if neither can fit.
  if (memory_need_of(*next).at_most > memory_need_of(*daemon.config).at_most) {
    if (const std::string why = memory_shortfall(*next, daemon.memory_at_start); !why.empty())
      throw ConfigError("{}", why);
  }
  if (!changes.limited.empty() || !changes.renamed.empty()) {
    daemon.leases.call([&](LeaseKeeper& keeper, Store&) {
      check_limits(keeper, changes);
      return "";
    });
  }
  const bool has_aliases = std::ranges::any_of(
      next->streams, [](const StreamSpec& each) { return !each.aliases.empty(); });
  std::string notes;
  if (has_aliases || !changes.added.empty() || !changes.renamed.empty()) {
    LentStore store(daemon.leases);
    notes = prepare_reload(*next, changes.renamed, store, daemon.leases.host_state());
  }
  // One call, since a second could be given up with the first done. Nothing after it may throw.
  if (!changes.added.empty() || !changes.renamed.empty() || !changes.limited.empty()) {
    notes += daemon.leases.call([&](LeaseKeeper& keeper, Store&) {
      add_names(keeper, changes, *daemon.links.front());
      return changes.limited.empty() ? "" : change_limits(keeper, changes.limited);
    });
  }
  daemon.access.publish(*next);
  configure_log(next->log);
  daemon.observer.set_config(daemon.config = next);
  // Only now, since the observer looks streams up by the names in its configuration.
  for (const Renaming& each : changes.renamed) {
    const std::vector<std::string>& all = each.with_all_names.aliases;
    for (const std::string& name : std::span(all).subspan(each.renamed.aliases.size()))
      notes += fmt::format("The name {} is no longer served. ", quote(name));
    daemon.leases.insist_on([each](LeaseKeeper& keeper, Store&) {
      keeper.change_stream(each.known_as, each.renamed);
      return "";
    });
  }
  const AccessSettings& access = next->access;
  return fmt::format(
      "Reloaded. New streams: {}; {}{}{}keys: {}; allowed networks: {}.{}", changes.added.size(),
      changes.renamed.empty() ? "" : fmt::format("renamed: {}; ", changes.renamed.size()),
      changes.limited.empty() ? "" : fmt::format("with new limits: {}; ", changes.limited.size()),
      access.clients.empty() ? "" : fmt::format("clients: {}; ", access.clients.size()),
      access.key_count(), access.allow.empty() ? "all" : std::to_string(access.allow.size()),
      notes.empty() ? "" : " " + std::string(trim(notes)));
}

}  // namespace

struct ReloadCommand {
  static CommandInfo info() {
    return {.words = "reload",
            .summary =
                "Take new streams, aliases, limits, access rules and log settings from the "
                "daemon's file",
            .examples = {"snowgun reload"},
            .effect = Effect::steers};
  }

  // It logs the outcome, since nobody else is told after a signal.
  [[nodiscard]] std::string run(const DaemonContext& context) const {
    try {
      const std::string outcome = apply_reload(context.daemon);
      log(LogLevel::info, "{}", outcome);
      return outcome + '\n';
    } catch (const std::exception& error) {
      log(LogLevel::error, "not reloaded; the running configuration stays: {}", error.what());
      throw;
    }
  }
};
template AdminCommand make_command<ReloadCommand>();

}  // namespace snowgun
