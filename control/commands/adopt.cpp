#include "control/commands/adopt.h"

#include "control/config/store_config.h"
#include "control/os/entropy.h"
#include "control/store/open_store.h"
#include "core/base/text.h"

namespace snowgun {
namespace {

// Opened only when it is read, since a store that has been handed over may be gone.
class OldStore {
 public:
  OldStore(const StoreCommand& call, const StateDir& directory)
      : call_(call), directory_(directory) {
    if (!call.has("from_config")) return;
    Config old;
    read_store(Table::load(Path(call.at("from_config"))).table("store"), old);
    settings_ = old.store;
  }

  [[nodiscard]] StoreChoice choice() const {
    if (settings_) return {name_of(*settings_), address_of(*settings_)};
    return {call_.host_state.store, call_.host_state.address};
  }

  StoreReply transact(const Transaction& transaction) {
    try {
      if (!store_)
        store_ = open_store(settings(), [this]() -> const StateDir& { return directory_; });
      return insist(*store_, transaction);
    } catch (const Error& error) {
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
    const std::string& name = call_.host_state.store;
    const auto* present = std::get_if<EtcdSettings>(&call_.config.store);
    if (present != nullptr && call_.host_state.address.empty() && name.starts_with("etcd:") &&
        name != present->name()) {
      EtcdSettings etcd = *present;
      etcd.name_space = name.substr(name.find(':') + 1);
      return etcd;
    }
    return remembered_store(call_.host_state);
  }

  const StoreCommand& call_;
  const StateDir& directory_;
  std::optional<StoreSettings> settings_;
  std::unique_ptr<Store> store_;
};

}  // namespace

MoveOutcome adopt_store(const StoreCommand& call, const StateDir& directory, bool may_switch) {
  const Config& config = call.config;
  OldStore old(call, directory);
  const MoveRequest request{.host = call.vantage(),
                            .name = config.name,
                            .streams = config.streams,
                            .cores = config.dataplane.core_count(),
                            .lease = config.lease,
                            .max_offset = config.clock.max_offset,
                            .to_files = !is_shared(config.store),
                            .source = old.choice(),
                            .from_files = old.choice().name == FileStoreSettings::name(),
                            .seed = random_seed(),
                            .last = call.has("last"),
                            .force = call.has("force"),
                            .pause = sleep_for};
  StoreEditor destination = call.editor();
  const Ledger ledger = destination.read(StoreEditor::everything(call.host_state.host));
  if (config.cluster != ClusterId::none && config.cluster == call.host_state.cluster &&
      config.cluster != ledger.cluster().id) {
    throw ConfigError(
        "store.cluster still pins this host's old cluster. If the host is moving, remove that "
        "line, or set it to the id "
        "that `snowgun store init` prints without it. If not, put [store] back");
  }
  if (!call.host_state.has_served())
    call.warn(
        fmt::format("no host has served from the state directory {}; if the daemon uses another, "
                    "give --state-dir",
                    config.state_dir.string()));
  if (has_moved(ledger, request.host)) {
    if (!call.has("from_config")) return review_move(destination, request);
  } else if (!may_switch) {
    throw Error("the daemon has not yet found that the store is not its own; try again");
  }
  StoreEditor source([&old](const Transaction& transaction) { return old.transact(transaction); });
  if (call.command.dry_run) source = source.rehearsal();
  MoveOutcome adoption = move_host(source, destination, request);
  if (adoption.host_state && !call.command.dry_run)
    directory.write_host_state(*adoption.host_state);
  return adoption;
}

std::string see_adoption_through(const StoreCommand& call, const MoveOutcome& adoption) {
  std::set<std::string> behind;
  for (const std::string& key : adoption.raised) {
    if (behind.empty()) behind = call.wait_for_hosts(key);
  }
  behind.erase(call.config.name);
  if (!behind.empty()) {
    throw Error(
        "this host has moved, but these hosts of the new store have not followed, and may repeat "
        "the old store's ids: {}. "
        "Mend their way to the store, or stop them",
        join(behind));
  }
  return adoption.text;
}

}  // namespace snowgun
