// `snowgun store init`: makes the store unless it exists, and prints its cluster id.
#include "control/commands/command.h"
#include "control/os/entropy.h"
#include "core/records/cluster_id.h"
#include "core/store/stream_names.h"

namespace snowgun {

struct StoreInitCommand {
  static CommandInfo info() {
    return {.words = "store init",
            .summary = "Make the store, unless it exists, and print its cluster id",
            .examples = {"snowgun store init --config snowgun.toml"},
            .effect = Effect::changes,
            .needs = Needs::nothing,
            .sent_as = "init"};
  }

  [[nodiscard]] std::string run(const StoreContext& context) const;
};
template AdminCommand make_command<StoreInitCommand>();

std::string StoreInitCommand::run(const StoreContext& context) const {
  StoreEditor store = context.editor();
  const Ledger before = store.read();
  if (before.cluster().id == ClusterId::none && context.config.cluster != ClusterId::none) {
    throw ConfigError(
        "store.cluster is set, but the store {} has no cluster id. If it is new, remove that line "
        "until this has printed its id. If it has been wiped, run `snowgun store recover`",
        context.config.store_choice().describe({}));
  }
  // A store that hosts are moving to gets their streams from the old one.
  if (!is_made(before, context.config.store_choice()) && !context.host_state.has_served()) {
    for (const StreamSpec& spec : context.config.streams) check_servable(before, spec);
  }
  Random random(random_seed());
  const Cluster cluster = init_store(store, context.at_present(), random_cluster_id(random));
  if (cluster.arriving == Cluster::awaited) {
    context.warn(
        "this host has served from another store, so the new one waits for a move. It serves "
        "nothing until `snowgun store adopt` has been run");
  }
  if (context.dry_run && before.cluster().id == ClusterId::none)
    return "A store is made, with a new cluster id.\n";
  return format_cluster_id(cluster.id) + '\n';
}

}  // namespace snowgun
