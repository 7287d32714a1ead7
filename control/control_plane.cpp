#include "control/control_plane.h"

#include <systemd/sd-daemon.h>

#include "control/commands/adopt.h"
#include "control/commands/store_commands.h"
#include "control/commands/stored_streams.h"
#include "control/config/memory_need.h"
#include "control/config/reload.h"
#include "control/os/entropy.h"
#include "control/os/log.h"
#include "control/os/tcp_listener.h"
#include "control/os/ticker.h"
#include "control/store/open_store.h"
#include "core/base/text.h"
#include "core/records/cluster_id.h"

namespace snowgun {
namespace {

constexpr Nanos first_claim_patience = 2s;

// Only requests for ids hold up a drain: a client that has moved may still ask questions.
std::uint64_t count_turned_away(const Snapshot& snapshot) {
  std::uint64_t total = 0;
  for (const StreamSnapshot& stream : snapshot.streams) {
    for (const LaneSnapshot& lane : stream.lanes) total += lane.count_of(Status::draining);
  }
  return total;
}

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

void log_warning(const std::string& text) { log(LogLevel::warning, "{}", text); }

}  // namespace

ControlPlane::ControlPlane(ConfigSource source, Config config, const CoreLinks& links)
    : source_(std::move(source)),
      config_(std::make_shared<const Config>(std::move(config))),
      links_(links),
      tsc_(choose_tsc_source(config_->tsc)),
      directory_(config_->state_dir),
      host_state_(directory_.read_host_state()),
      store_(open_store(config_->store, [this]() -> const StateDir& { return directory_; })) {
  if (config_->is_demonstration) {
    StoreEditor editor = editor_for(*store_);
    Random random(random_seed());
    init_demonstration(editor, {host_state_, config_->store_choice(), wall_now()},
                       random_cluster_id(random));
  }
  first_reading_ = check_stored_state(*config_, *store_, host_state_);
  // Only this host writes to a store that is not shared, so that can stand in for a lost state.
  if (!is_shared(config_->store) && host_state_.host.empty()) {
    const Ledger ledger = editor_for(*store_).read();
    for (const auto& [token, tenure] : ledger.tenures())
      host_state_.ceiling = std::max(host_state_.ceiling, tenure.ceiling);
    for (const auto& [key, record] : ledger.streams()) host_state_.dropped_streams[key] = 0;
  }
  admin_listener_ = listen_tcp(config_->admin, "--admin or admin.listen");
}

void ControlPlane::start_issuing() {
  if (!tsc_.is_real) {
    log(LogLevel::warning, "{}, so time is counted with clock_gettime, which is slower",
        has_invariant_tsc() ? "clock.counter is set" : "this processor has no invariant TSC");
  }
  try {
    merge_at_start(*config_, *store_, host_state_);
  } catch (const Error& error) {
    log(LogLevel::error, "streams were not merged: {}", error.what());
  }
  const KeeperSettings settings{.name = config_->name,
                                .store = config_->store_choice(),
                                .lease = config_->lease,
                                .max_offset = config_->clock.max_offset,
                                .seed = random_seed(),
                                .boot_id = read_boot_id(),
                                .admin = config_->advertised_admin};
  clock_.emplace(config_->clock,
                 clock_bounds(host_state_, settings.boot_id, settings.lease, settings.max_offset),
                 tsc_.read, links_);
  LeaseKeeper keeper(settings, links_, host_state_);
  if (first_reading_) keeper.start_from(*std::exchange(first_reading_, std::nullopt));
  for (const StreamSpec& stream : config_->streams) keeper.add_stream(stream);
  access_.publish(*config_);
  leases_.emplace(std::move(keeper), *clock_, *store_, directory_);
  leases_->wait_until_settled(first_claim_patience);
}

void ControlPlane::start_watching(DataplaneView dataplane) {
  observer_.emplace(config_, links_, *clock_, *leases_, access_, std::move(dataplane),
                    tsc_.is_real);
  alerter_.emplace(*config_);
  alerter_->update(snapshot());
  commands_.emplace(config_->state_dir,
                    [this](const AdminCommand& command) { return on_command(command); });
  admin_.emplace(std::move(admin_listener_), config_->admin_allow, *observer_);
  watcher_ = start_ticker("watch", Observer::interval, [this] { watch(); });
  {
    const std::lock_guard lock(command_mutex_);
    memory_at_start_ = memory_use();
    if (const std::string why = memory_shortfall(*config_, memory_at_start_); !why.empty())
      log_warning(why);
  }
  // Readiness waits for neither the store nor the clock: systemd would only restart us, to no end.
  sd_notify(0, "READY=1");
}

void ControlPlane::watch() {
  const Snapshot now = observer_->update();
  alerter_->update(now);
  // A restart mends a thread that is stuck in our own code, but not a disk or a store.
  const bool needs_restart =
      std::ranges::any_of(now.cores, &CoreSnapshot::stalled) ||
      std::ranges::count(now.stalls, Activity::running, &Stall::activity) > 0;
  if (needs_restart) return;
  const std::string why = obstacle(now);
  sd_notifyf(0, "WATCHDOG=1\nSTATUS=%s", why.empty() ? "ready" : printable(why).c_str());
}

std::unique_lock<std::mutex> ControlPlane::wait_for_other_commands() {
  std::unique_lock lock(command_mutex_, std::defer_lock);
  while (!lock.try_lock()) {
    if (const auto stall = leases_->lasting_stall()) throw Error("{}", stall->text());
    std::this_thread::sleep_for(10ms);
  }
  return lock;
}

std::string ControlPlane::reload() {
  try {
    const auto lock = wait_for_other_commands();
    const std::string outcome = apply_reload();
    log(LogLevel::info, "{}", outcome);
    return outcome + '\n';
  } catch (const Error& error) {
    log(LogLevel::error, "not reloaded; the running configuration stays: {}", error.what());
    throw;
  }
}

std::string ControlPlane::apply_reload() {
  if (!source_.file)
    throw ConfigError("the daemon was started without --config, so there is nothing to reload");
  auto next = std::make_shared<const Config>(load_config_to_serve(source_));
  const StreamChanges changes = stream_changes(*config_, *next);
  // A file that needs no more than the running one is taken, even if neither can fit.
  if (memory_need_of(*next).at_most > memory_need_of(*config_).at_most) {
    if (const std::string why = memory_shortfall(*next, memory_at_start_); !why.empty())
      throw ConfigError("{}", why);
  }
  if (!changes.limited.empty() || !changes.renamed.empty()) {
    leases_->call([&](LeaseKeeper& keeper, Store&) {
      check_limits(keeper, changes);
      return "";
    });
  }
  const bool has_aliases = std::ranges::any_of(
      next->streams, [](const StreamSpec& each) { return !each.aliases.empty(); });
  std::string notes;
  if (has_aliases || !changes.added.empty() || !changes.renamed.empty()) {
    LentStore store(*leases_);
    notes = prepare_reload(*next, changes.renamed, store, leases_->host_state());
  }
  // One call, since a second could be given up with the first done. Nothing after it may throw.
  if (!changes.added.empty() || !changes.renamed.empty() || !changes.limited.empty()) {
    notes += leases_->call([&](LeaseKeeper& keeper, Store&) {
      add_names(keeper, changes, *links_.front());
      return changes.limited.empty() ? "" : change_limits(keeper, changes.limited);
    });
  }
  access_.publish(*next);
  configure_log(next->log);
  observer_->set_config(config_ = next);
  // Only now, since the observer looks streams up by the names in its configuration.
  for (const Renaming& each : changes.renamed) {
    const std::vector<std::string>& all = each.with_all_names.aliases;
    for (const std::string& name : std::span(all).subspan(each.renamed.aliases.size()))
      notes += fmt::format("The name {} is no longer served. ", quote(name));
    leases_->insist_on([each](LeaseKeeper& keeper, Store&) {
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

void ControlPlane::stop_watching() {
  sd_notify(0, "STOPPING=1");
  watcher_ = {};
  commands_.reset();
  admin_.reset();
}

std::string ControlPlane::on_command(const AdminCommand& command) {
  if (command.name == "reload") return reload();
  if (command.name == "count requests") return std::to_string(count_turned_away(snapshot()));
  if (!command.dry_run && !command.only_reads()) {
    log(LogLevel::info, "an operator has asked for {}", quote(command.name));
  }
  if (command.name == "drain" || command.name == "resume") {
    const bool draining = command.name == "drain";
    for (const auto& link : links_) link->set_draining(draining);
    return draining ? "Draining: clients are told to go elsewhere. The ranges are kept.\n"
                    : "In service.\n";
  }
  const auto lock = wait_for_other_commands();
  if (command.name == "clock accept")
    return leases_->call(
        [&](LeaseKeeper& keeper, Store& store) { return accept_clock(keeper, store, command); });
  // The file may have been edited since this daemon read it.
  const auto named = command.arguments.find("store");
  const std::string own = config_->store_choice().describe(
      command.name == "adopt" ? config_->cluster : ClusterId::none);
  if (named != command.arguments.end() && named->second != own) {
    throw Error(
        "a daemon is running in {} with the store {}, not {}; stop it, or restart it with this "
        "file",
        config_->state_dir.string(), own, named->second);
  }
  LentStore store(*leases_);
  const StoreCommand call{command, *config_, store, leases_->host_state(), true, log_warning};
  return command.name == "adopt" ? see_adoption_through(call, adopt(call))
                                 : run_store_command(call);
}

MoveOutcome ControlPlane::adopt(const StoreCommand& call) {
  std::optional<MoveOutcome> adoption;
  // A keeper that is refusing waits meanwhile, or it would judge a store that is half changed.
  leases_->call([&](LeaseKeeper& keeper, Store& store) {
    const KeeperReport report = keeper.report();
    if (report.refusal.empty() && !report.rolled_back) return "";
    adoption = adopt_store({call.command, *config_, store, keeper.host_state(), true, log_warning},
                           directory_, true);
    if (adoption->host_state && !call.command.dry_run) keeper.adopt(*adoption->host_state);
    keeper.expect_change();
    return "";
  });
  if (!adoption) return adopt_store(call, directory_, false);
  leases_->wait_until_settled(first_claim_patience);
  return *adoption;
}

std::string ControlPlane::accept_clock(LeaseKeeper& keeper, Store& store,
                                       const AdminCommand& command) {
  const UnixTime wall = wall_now();
  const auto [needed, effect] = keeper.accept_clock(wall, clock_->moment(), command.dry_run, [&] {
    return editor_for(store).read({Ledger::prefix});
  });
  if (!needed) return "The clock agrees with the wall clock; there is nothing to accept.\n";
  if (!command.dry_run) clock_->accept();
  return with_dry_run_note(command, fmt::format("The wall clock's time, {}, is adopted.\n{}\n",
                                                format_time(wall), effect));
}

}  // namespace snowgun
