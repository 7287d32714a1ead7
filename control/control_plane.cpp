#include "control/control_plane.h"

#include <pthread.h>
#include <systemd/sd-daemon.h>

#include "control/commands/stored_streams.h"
#include "control/config/memory_need.h"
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
constexpr Nanos resuming_patience = 500ms;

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
  open_right();
  // The last process has checked these streams, and a silent store must not hold this one up.
  if (!resumes()) first_reading_ = check_stored_state(*config_, *store_, host_state_);
  // Only this host writes to a store that is not shared, so that can stand in for a lost state.
  if (!is_shared(config_->store) && host_state_.host.empty()) {
    const Ledger ledger = editor_for(*store_).read();
    for (const auto& [token, tenure] : ledger.tenures())
      host_state_.ceiling = std::max(host_state_.ceiling, tenure.ceiling);
    for (const auto& [key, record] : ledger.streams()) host_state_.dropped_streams[key] = 0;
  }
  admin_listener_ = listen_tcp(config_->admin, "--admin or admin.listen");
}

void ControlPlane::open_right() {
  try {
    right_.emplace(config_->state_dir, links_.size());
    resumption_ = right_->open(config_->store_choice(), host_state_, links_);
  } catch (const Error& error) {
    right_trouble_ = error.what();
    log(LogLevel::warning, "a restart after a crash will need the store, and may have to wait: {}",
        right_trouble_);
  }
}

bool ControlPlane::resumes() const {
  return resumption_ && !resumption_->head.needs_store && is_shared(config_->store) &&
         std::ranges::all_of(config_->streams, [&](const StreamSpec& spec) {
           return resumption_->stream(spec).has_value();
         });
}

void ControlPlane::start_issuing() {
  const bool is_resuming = resumes();
  if (!tsc_.is_real) {
    log(LogLevel::warning, "{}, so time is counted with clock_gettime, which is slower",
        has_invariant_tsc() ? "clock.counter is set" : "this processor has no invariant TSC");
  }
  try {
    if (!is_resuming) {
      merge_at_start(*config_, *store_, host_state_, [&] {
        if (right_) right_->write({}, true);
        return std::exchange(resumption_, std::nullopt) ? host_state_.ceiling : UnixTime::max();
      });
    }
  } catch (const Error& error) {
    log(LogLevel::error, "streams were not merged: {}", error.what());
  }
  const KeeperSettings settings{.name = config_->name,
                                .store = config_->store_choice(),
                                .lease = config_->lease,
                                .max_offset = config_->clock.max_offset,
                                .seed = random_seed(),
                                .boot_id = read_boot_id(),
                                .admin = config_->advertised_admin,
                                .max_outage = config_->max_outage};
  clock_.emplace(config_->clock,
                 clock_bounds(host_state_, settings.boot_id, settings.lease, settings.max_offset),
                 tsc_.read, links_);
  if (is_resuming) log(LogLevel::info, "resuming what the last process held");
  LeaseKeeper keeper(settings, links_, host_state_,
                     {right_ ? &*right_ : nullptr, std::exchange(resumption_, std::nullopt)});
  if (first_reading_) keeper.start_from(*std::exchange(first_reading_, std::nullopt));
  for (const StreamSpec& stream : config_->streams) keeper.add_stream(stream);
  access_.publish(*config_);
  leases_.emplace(std::move(keeper), *clock_, *store_, directory_, config_->dataplane.idle,
                  [this] { return right_ ? right_->trouble() : right_trouble_; });
  leases_->wait_until_settled(is_resuming ? resuming_patience : first_claim_patience);
}

void ControlPlane::start_watching(DataplaneView dataplane) {
  observer_.emplace(config_, links_, *clock_, *leases_, access_, std::move(dataplane),
                    tsc_.is_real);
  alerter_.emplace(*config_);
  alerter_->update(snapshot());
  daemon_.emplace(RunningDaemon{source_, links_, directory_, *clock_, *leases_, access_, *observer_,
                                stopping_.get_token(), config_});
  const auto lock = daemon_->take_turn();
  commands_.emplace(config_->state_dir,
                    [this](const CommandRequest& request) { return daemon_->run(request); });
  reloader_ = std::jthread([this](const std::stop_token& stop) { run_reloads(stop); });
  admin_.emplace(std::move(admin_listener_), config_->admin_allow, *observer_);
  watcher_ = start_ticker("watch", Observer::interval, [this] { watch(); });
  daemon_->memory_at_start = memory_use();
  if (const std::string why = memory_shortfall(*config_, daemon_->memory_at_start); !why.empty())
    log(LogLevel::warning, "{}", why);
  // Readiness waits for neither the store nor the clock: systemd would only restart us, to no end.
  sd_notify(0, "READY=1");
}

void ControlPlane::log_new_warnings(const Snapshot& now) {
  std::vector<std::string> warnings;
  if (now.port) warnings = port_warnings(*now.port);
  if (now.xdp) warnings = now.xdp->warnings;
  for (const std::string& text : warnings) {
    if (std::ranges::count(warnings_, text) == 0) log(LogLevel::warning, "{}", text);
  }
  warnings_ = std::move(warnings);
}

void ControlPlane::watch() {
  const Snapshot now = observer_->update();
  log_new_warnings(now);
  alerter_->update(now);
  // A restart mends a thread that is stuck in our own code, but not a disk or a store.
  const bool needs_restart =
      std::ranges::any_of(now.cores, &CoreSnapshot::stalled) ||
      std::ranges::count(now.stalls, Activity::running, &Stall::activity) > 0;
  if (needs_restart) return;
  const std::string why = obstacle(now);
  sd_notifyf(0, "WATCHDOG=1\nSTATUS=%s", why.empty() ? "ready" : printable(why).c_str());
}

void ControlPlane::request_reload() {
  const std::lock_guard lock(reload_mutex_);
  reload_wanted_ = true;
  reload_requested_.notify_one();
}

void ControlPlane::run_reloads(const std::stop_token& stop) {
  pthread_setname_np(pthread_self(), "reload");
  std::unique_lock lock(reload_mutex_);
  while (reload_requested_.wait(lock, stop, [&] { return std::exchange(reload_wanted_, false); })) {
    lock.unlock();
    try {
      daemon_->run({"reload"});
    } catch (const std::exception&) {
      // It has been logged, and nobody else is there to be told.
    }
    lock.lock();
  }
}

void ControlPlane::stop_watching() {
  sd_notify(0, "STOPPING=1");
  watcher_ = {};
  stopping_.request_stop();
  leases_->end_calls();
  reloader_ = {};
  commands_.reset();
  admin_.reset();
}

}  // namespace snowgun
