#include "control/control_plane.h"

#include <systemd/sd-daemon.h>

#include <numeric>

#include "control/commands/changes.h"
#include "control/commands/store_commands.h"
#include "control/config/reload.h"
#include "control/os/entropy.h"
#include "control/os/log.h"
#include "control/os/tcp_listener.h"
#include "control/os/ticker.h"
#include "control/store/open_store.h"
#include "core/base/text.h"

namespace snowgun {
namespace {

constexpr Nanos first_claim_patience = 2s;

std::uint64_t count_requests(const Snapshot& snapshot) {
  std::uint64_t total = 0;
  for (const StreamSnapshot& stream : snapshot.streams) {
    for (const LaneSnapshot& lane : stream.lanes)
      total = std::accumulate(lane.replies.begin(), lane.replies.end(), total);
  }
  return total;
}

}  // namespace

ControlPlane::ControlPlane(ConfigSource source, Config config, const CoreLinks& links)
    : source_(std::move(source)),
      config_(std::make_shared<const Config>(std::move(config))),
      links_(links),
      tsc_(choose_tsc_source(config_->tsc)),
      directory_(config_->state_dir),
      memory_(directory_.read_memory()),
      store_(open_store(config_->store, [this]() -> const StateDir& { return directory_; })) {
  check_identities(*config_, *store_);
  // Only this host writes to a store that is not shared, so that can stand in for a lost memory.
  if (!is_shared(config_->store) && memory_.host.empty()) {
    const Ledger ledger = read_ledger(*store_);
    for (const auto& [token, tenure] : ledger.tenures())
      memory_.ceiling = std::max(memory_.ceiling, tenure.ceiling);
  }
  admin_listener_ = listen_tcp(config_->admin, "--admin or admin.listen");
}

void ControlPlane::start_issuing() {
  if (!tsc_.is_real) {
    log(LogLevel::warning, "{}, so time is counted with clock_gettime, which is slower",
        has_invariant_tsc() ? "clock.counter is set" : "this processor has no invariant TSC");
  }
  access_.publish(*config_);
  clock_.emplace(config_->clock, tsc_.read, links_);
  const KeeperSettings settings{.name = config_->name,
                                .store = name_of(config_->store),
                                .lease = config_->lease,
                                .max_offset = config_->clock.max_offset,
                                .seed = random_seed()};
  LeaseKeeper keeper(settings, links_, memory_);
  for (const StreamSpec& stream : config_->streams) keeper.add_stream(stream);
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
  admin_.emplace(std::move(admin_listener_), *observer_);
  watcher_ = start_ticker("watch", Observer::interval, [this] { watch(); });
  // Readiness waits for neither the store nor the clock: systemd would only restart us, to no end.
  sd_notify(0, "READY=1");
}

void ControlPlane::watch() {
  observer_->update();
  const Snapshot now = snapshot();
  alerter_->update(now);
  if (std::ranges::any_of(now.cores, &CoreSnapshot::stalled)) return;
  const std::string why = obstacle(now);
  sd_notifyf(0, "WATCHDOG=1\nSTATUS=%s", why.empty() ? "ready" : printable(why).c_str());
}

std::string ControlPlane::reload() {
  const std::lock_guard lock(command_mutex_);
  try {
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
  auto next = std::make_shared<const Config>(load_config(source_));
  const std::vector<StreamSpec> added = streams_added(*config_, *next);
  if (!added.empty()) {
    leases_->call([&](LeaseKeeper& keeper, Store& store) {
      check_identities(*next, store);
      for (const StreamSpec& stream : added) keeper.add_stream(stream);
      return "";
    });
  }
  access_.publish(*next);
  observer_->set_config(config_ = next);
  return fmt::format("Reloaded. New streams: {}; keys: {}; allowed networks: {}.", added.size(),
                     next->keys.size(),
                     next->allow.empty() ? "all" : std::to_string(next->allow.size()));
}

void ControlPlane::stop_watching() {
  sd_notify(0, "STOPPING=1");
  watcher_ = {};
  commands_.reset();
  admin_.reset();
}

std::string ControlPlane::on_command(const AdminCommand& command) {
  if (command.name == "reload") return reload();
  if (command.name == "count requests") return std::to_string(count_requests(snapshot()));
  const std::lock_guard lock(command_mutex_);
  if (!command.dry_run && command.name != "leases") {
    log(LogLevel::info, "an operator has asked for {}", quote(command.name));
  }
  if (command.name == "drain" || command.name == "resume") {
    const bool draining = command.name == "drain";
    for (const auto& link : links_) link->set_draining(draining);
    return draining ? "Draining: clients are told to go elsewhere. The ranges are kept.\n"
                    : "In service.\n";
  }
  return leases_->call([&](LeaseKeeper& keeper, Store& store) {
    return command.name == "clock accept" ? accept_clock(keeper, command.dry_run)
                                          : run_store_command(command, *config_, store);
  });
}

std::string ControlPlane::accept_clock(LeaseKeeper& keeper, bool dry_run) {
  const Moment moment = clock_->moment();
  const UnixTime wall = wall_now();
  // Setting a clock that is only being slewed would give up the order of ids for nothing.
  if (abs(wall - moment.now) <= config_->clock.max_offset && !keeper.report().behind_floor) {
    return "The clock agrees with the wall clock; there is nothing to accept.\n";
  }
  const std::string effect = keeper.accept_clock(wall, moment, dry_run);
  if (!dry_run) clock_->accept();
  return fmt::format("The wall clock's time, {}, is adopted.\n{}\n{}", format_time(wall), effect,
                     dry_run ? "Dry run: nothing was changed.\n" : "");
}

}  // namespace snowgun
