// `snowgun store adopt`: finds the store that the host comes from, and moves the host.
#include "control/commands/command.h"
#include "control/commands/running_daemon.h"
#include "control/config/store_config.h"
#include "control/os/entropy.h"
#include "control/services/stopping.h"
#include "control/store/open_store.h"
#include "core/admin/move/move.h"
#include "core/base/text.h"
#include "core/store/tenures.h"

namespace snowgun {

struct StoreAdoptCommand {
  std::optional<Path> from_config;
  bool last = false;
  bool force = false;

  static CommandInfo info() {
    return {.words = "store adopt",
            .summary = "Move this host to the store that its file names",
            .examples = {"snowgun store adopt --config snowgun.toml --dry-run"},
            .effect = Effect::changes,
            .needs = Needs::stated_place,
            .sent_as = "adopt"};
  }

  Arguments arguments() {
    return {{"--from-config FILE", &from_config,
             "A configuration that names the old store, if the host cannot find it"},
            {"--last", &last, "No other host is left to move: finish the move"},
            {"--force", &force, force_help}};
  }

  [[nodiscard]] std::string run(const HostContext& context) const;
};
template AdminCommand make_command<StoreAdoptCommand>();

namespace {

constexpr Nanos claims_after_move_patience = 2s;

// Opened only when it is read, since a store that has been handed over may be gone.
class OldStore {
 public:
  OldStore(const HostContext& context, const std::optional<Path>& file) : context_(context) {
    if (!file) return;
    settings_ = read_unless_stopping(context.stop, [path = *file] {
      Config old;
      read_store(Table::load(path).table("store"), old);
      return old.store;
    });
  }

  [[nodiscard]] StoreChoice choice() const {
    if (settings_) return {name_of(*settings_), address_of(*settings_)};
    return {context_.host_state.store, context_.host_state.address};
  }

  StoreReply transact(const Transaction& transaction) {
    try {
      if (!store_)
        store_ = open_store(settings(), [this]() -> const StateDir& { return context_.directory; });
      const std::stop_callback wake(context_.stop, [this] { store_->interrupt(); });
      return insist(*store_, transaction, context_.stop);
    } catch (const Error& error) {
      throw_if_stopping(context_.stop);
      throw Error(
          "the old store {} cannot be used: {}. If it is reached otherwise now, give --from-config "
          "a file that names it. If it is "
          "lost, see \"A lost store\" in the manual's page on moving",
          choice().describe({}), error.what());
    }
  }

 private:
  [[nodiscard]] StoreSettings settings() const {
    if (settings_) return *settings_;
    // A state without an address has only the namespace, which most likely is in the same etcd.
    const std::string& name = context_.host_state.store;
    const auto* present = std::get_if<EtcdSettings>(&context_.config.store);
    if (present != nullptr && context_.host_state.address.empty() && name.starts_with("etcd:") &&
        name != present->name()) {
      EtcdSettings etcd = *present;
      etcd.name_space = name.substr(name.find(':') + 1);
      return etcd;
    }
    return remembered_store(context_.host_state);
  }

  const HostContext& context_;
  std::optional<StoreSettings> settings_;
  std::unique_ptr<Store> store_;
};

// Saves the host's new state, if it has one. Without `may_switch`, it throws Error rather than move
// the host.
MoveOutcome carry_out_move(const StoreAdoptCommand& command, const HostContext& context,
                           bool may_switch) {
  const Config& config = context.config;
  OldStore old(context, command.from_config);
  const MoveRequest request{.host = context.at_present(),
                            .name = config.name,
                            .streams = config.streams,
                            .cores = config.dataplane.core_count(),
                            .lease = config.lease,
                            .max_offset = config.clock.max_offset,
                            .to_files = !is_shared(config.store),
                            .source = old.choice(),
                            .from_files = old.choice().name == FileStoreSettings::name(),
                            .seed = random_seed(),
                            .last = command.last,
                            .force = command.force,
                            .pause = [&](Nanos span) { context.pause(span); }};
  StoreEditor destination = context.editor();
  const Ledger ledger = destination.read(StoreEditor::everything(context.host_state.host));
  if (config.cluster != ClusterId::none && config.cluster == context.host_state.cluster &&
      config.cluster != ledger.cluster().id) {
    throw ConfigError(
        "store.cluster still pins this host's old cluster. If the host is moving, remove that "
        "line, or set it to the id "
        "that `snowgun store init` prints without it. If not, put [store] back");
  }
  if (!context.host_state.has_served())
    context.warn(
        fmt::format("no host has served from the state directory {}; if the daemon uses another, "
                    "give --state-dir",
                    config.state_dir.string()));
  if (has_moved(ledger, request.host)) {
    if (!command.from_config) return review_move(destination, request);
  } else if (!may_switch) {
    throw Error("the daemon has not yet found that the store is not its own; try again");
  }
  StoreEditor source([&old](const Transaction& transaction) { return old.transact(transaction); });
  if (context.dry_run) source = source.rehearsal();
  MoveOutcome outcome = move_host(source, destination, request);
  if (outcome.host_state && !context.dry_run)
    context.directory.write_host_state(*outcome.host_state);
  return outcome;
}

MoveOutcome move_running_host(const StoreAdoptCommand& command, const HostContext& context) {
  LeaseService& leases = context.daemon->leases;
  std::optional<MoveOutcome> outcome;
  // A keeper that is refusing waits meanwhile, or it would judge a store that is half changed.
  leases.call([&](LeaseKeeper& keeper, Store& store) {
    const KeeperReport report = keeper.report();
    if (report.refusal.empty() && !report.rolled_back) return "";
    HostContext direct = context;
    direct.store = store;
    direct.host_state = keeper.host_state();
    outcome = carry_out_move(command, direct, true);
    if (outcome->host_state && !context.dry_run) keeper.adopt(*outcome->host_state);
    keeper.expect_change();
    return "";
  });
  if (!outcome) return carry_out_move(command, context, false);
  leases.wait_until_settled(claims_after_move_patience);
  return *outcome;
}

}  // namespace

std::string StoreAdoptCommand::run(const HostContext& context) const {
  const MoveOutcome outcome = context.daemon != nullptr ? move_running_host(*this, context)
                                                        : carry_out_move(*this, context, true);
  std::set<std::string> behind = context.wait_for_hosts(outcome.raised);
  behind.erase(context.config.name);
  for (const std::string& name : outcome.brought) behind.erase(name);
  if (!behind.empty()) {
    throw Error(
        "this host has moved, but these hosts of the new store have not followed, and may repeat "
        "the old store's ids: {}. "
        "Let them reach the store. {}",
        join(behind), what_is_dead);
  }
  return outcome.text;
}

}  // namespace snowgun
