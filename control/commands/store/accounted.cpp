// What only an operator can tell a store of its hosts: `snowgun forget`, that one is dead, and
// `snowgun store accounted`, that none is missing since a recovery.
#include "control/commands/command.h"
#include "core/admin/followers.h"
#include "core/base/text.h"
#include "core/store/recovery.h"
#include "core/store/tenures.h"

namespace snowgun {

struct ForgetCommand {
  std::string name;
  bool force = false;

  static CommandInfo info() {
    return {.words = "forget",
            .summary = "Say that a host is dead, so that no command waits for it",
            .examples = {"snowgun forget a:7460 --config /etc/snowgun/snowgun.toml"},
            .effect = Effect::changes};
  }

  Arguments arguments() {
    return {{"NAME", &name, "The host, as the command that waits for it names it", "host"},
            {"--force", &force, force_help}};
  }

  [[nodiscard]] std::string run(const StoreContext& context) const {
    context.read_checked(force);
    StoreEditor store = context.editor();
    forget_host(store, name);
    return fmt::format("Host {} is forgotten. Its ranges rest until their ceilings have passed.\n",
                       printable(name));
  }
};
template AdminCommand make_command<ForgetCommand>();

struct StoreAccountedCommand {
  bool force = false;

  static CommandInfo info() {
    return {.words = "store accounted",
            .summary = "After a recovery, say that every host has reported in or is dead",
            .examples = {"snowgun store accounted --config snowgun.toml --dry-run"},
            .effect = Effect::changes,
            .sent_as = "accounted"};
  }

  Arguments arguments() {
    return {{"--force", &force, "The known hosts that have not reported in are all dead"}};
  }

  [[nodiscard]] std::string run(const StoreContext& context) const;
};
template AdminCommand make_command<StoreAccountedCommand>();

namespace {

// A host that is running reports in within a renewal of reaching the store.
Ledger wait_for_reports(const StoreContext& context, const StoreEditor& store) {
  constexpr Nanos between_readings = 200ms;
  Ledger ledger = store.read();
  for (Nanos left = std::min<Nanos>(context.config.lease / 3, 10s) + 1s;
       left > 0ns && !hosts_missing(ledger).empty(); left -= between_readings) {
    context.pause(between_readings);
    ledger = store.read();
  }
  return ledger;
}

}  // namespace

std::string StoreAccountedCommand::run(const StoreContext& context) const {
  StoreEditor store = context.editor();
  // Not read_checked(): a recovery may have sealed the store, and a move would carry its rest over.
  const Ledger before = store.read(StoreEditor::everything(context.host_state.host));
  require_pinned(before, context.config.store_choice());
  context.check_not_stranger(before, force);
  if (!needs_recovery(before) && !is_resting(before.meta(), {}))
    return "No recovery of this store is waiting for hosts.\n";
  const Ledger ledger = force || needs_recovery(before) ? before : wait_for_reports(context, store);
  const std::set<std::string> missing = hosts_missing(ledger);
  if (!missing.empty() && !force && !needs_recovery(ledger)) {
    throw Error(
        "these hosts have not reported in since the recovery, and may be serving: {}. Start them, "
        "or let them reach the store, and run this again. {}",
        join(missing), what_is_dead);
  }
  const UnixTime now = wall_now();
  const UnixTime floor = account_for_hosts(
      store,
      now + recovery_clearance(ledger, context.config.lease, context.config.clock.max_offset));
  return floor > now ? fmt::format("Every host is accounted for. Free ranges can be used in {}.\n",
                                   describe_duration(floor - now))
                     : "Every host is accounted for.\n";
}

}  // namespace snowgun
