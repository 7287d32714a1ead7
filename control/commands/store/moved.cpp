// `snowgun store moved`: lets a copy of a file store serve.
#include "control/commands/command.h"
#include "control/store/file_store.h"

namespace snowgun {

struct StoreMovedCommand {
  static CommandInfo info() {
    return {
        .words = "store moved",
        .summary = "Say that this copy of a file store is the latest, and replaces its original",
        .examples = {"snowgun store moved --config snowgun.toml"},
        .effect = Effect::changes};
  }

  [[nodiscard]] std::string run(const LocalContext& context) const {
    const Path& path = context.config.state_dir;
    if (is_shared(context.config.store))
      return "With a shared store a copy joins as a new host, so there is nothing to do.\n";
    if (!FileStore(StateDir(path, StateDir::Unlocked{}), Copies::accepted).is_copy())
      return fmt::format("The store in {} is no copy.\n", path.string());
    const StateDir directory(path);
    if (!context.dry_run) FileStore(directory, Copies::accepted).make_original();
    return fmt::format("The store in {} may serve. Delete the directory that it was copied from.\n",
                       path.string());
  }
};
template AdminCommand make_command<StoreMovedCommand>();

}  // namespace snowgun
