#include "control/commands/context.h"

#include "control/os/ticker.h"
#include "control/services/stopping.h"
#include "core/admin/followers.h"
#include "core/records/cluster_id.h"

namespace snowgun {

StoreEditor StoreContext::editor() const {
  const StoreEditor real = editor_for(store, stop);
  return dry_run ? real.rehearsal() : real;
}

Ledger StoreContext::read_checked(bool force) const {
  Ledger ledger = editor().read(StoreEditor::everything(host_state.host));
  const StoreChoice choice = config.store_choice();
  require_pinned(ledger, choice);
  if (const Cluster& cluster = ledger.cluster(); cluster.sealed && effect != Effect::reads) {
    throw Error(
        "the store {} has been handed over to cluster {}, and serves no ids; run this with a file "
        "that names that cluster's store",
        choice.describe(cluster.id), format_cluster_id(cluster.successor));
  }
  check_not_stranger(ledger, force);
  if (is_made(ledger, choice)) return ledger;
  const Standing standing = standing_in(ledger, host_state, choice);
  throw Error("{}", explain_standing(standing, ledger, host_state, choice));
}

void StoreContext::check_not_stranger(const Ledger& ledger, bool force) const {
  const StoreChoice choice = config.store_choice();
  if (standing_by_history(ledger, host_state, choice) != Standing::stranger) return;
  const std::string why = explain_standing(Standing::stranger, ledger, host_state, choice);
  // A file store in the default directory says little of which shared store its user means.
  if (effect != Effect::reads && host_state.store != FileStoreSettings::name() && !force)
    throw ConfigError("{}. To change that other store all the same, add --force", why);
  warn(why);
}

void StoreContext::pause(Nanos span) const {
  pause_for(span, stop);
  throw_if_stopping(stop);
}

std::set<std::string> StoreContext::wait_for_hosts(const std::set<std::string>& keys) const {
  // Whoever has a file store open holds its directory, so no daemon is running.
  if (dry_run || keys.empty() || (!is_shared(config.store) && daemon == nullptr)) return {};
  return snowgun::wait_for_hosts(editor(), keys,
                                 wall_now() - config.lease - config.clock.max_offset,
                                 [this](Nanos span) { pause(span); });
}

}  // namespace snowgun
