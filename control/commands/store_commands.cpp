#include "control/commands/store_commands.h"

#include "control/commands/advance.h"
#include "control/commands/lease_listing.h"
#include "control/commands/store_life.h"
#include "control/commands/streams.h"
#include "control/commands/whose.h"
#include "core/base/text.h"

namespace snowgun {

std::string run_store_command(const StoreCommand& call) {
  const std::string& name = call.command.name;
  if (name == "advance") return with_dry_run_note(call.command, advance_stream(call));
  if (name == "create") return with_dry_run_note(call.command, create(call));
  if (name == "init") return with_dry_run_note(call.command, init_cluster(call));
  if (name == "recover") return with_dry_run_note(call.command, recover_cluster(call));
  if (name == "retire") return with_dry_run_note(call.command, retire(call));
  if (name == "streams") return list_streams(call);
  if (name == "whose") return name_issuer(call);
  if (name != "leases") throw ConfigError("this daemon has no command {}", quote(name));
  const Ledger ledger = call.editor().read(StoreEditor::everything(call.host_state.host));
  call.check_store(ledger);
  return list_leases(ledger, call.has("json"));
}

std::string with_dry_run_note(const AdminCommand& command, const std::string& text) {
  return command.dry_run ? text + "Dry run: nothing was changed.\n" : text;
}

}  // namespace snowgun
