#include "control/commands/store_commands.h"

#include <algorithm>

#include "control/commands/advance.h"
#include "control/commands/changes.h"
#include "control/commands/lease_listing.h"
#include "core/base/text.h"
#include "core/ledger/claims.h"
#include "core/ledger/operations.h"

namespace snowgun {
namespace {

std::uint64_t margin_for(const AdminCommand& command, const Config& config, const Ledger& ledger) {
  if (const auto given = command.arguments.find("margin"); given != command.arguments.end()) {
    return to_unsigned(given->second).value();
  }
  const auto is_stored_counter = [](const auto& entry) {
    return entry.second.identity.at("kind") != SnowflakeSpec::kind;
  };
  const auto is_counter = [](const StreamSpec& spec) {
    return spec.match_source([](const SnowflakeSpec&) { return false; },
                             [](const CounterSpec&) { return true; });
  };
  if (std::ranges::none_of(config.streams, is_counter) &&
      std::ranges::none_of(ledger.streams(), is_stored_counter)) {
    return 0;
  }
  throw ConfigError(
      "there are counters, which may have gone on since the backup; give --margin, more values "
      "than any one of them can have reserved since");
}

std::string recover(const AdminCommand& command, const Config& config, Store& store) {
  return make_change(store, command.dry_run, [&](const Ledger& ledger) -> Change {
    const UnixTime now = wall_now();
    const auto theirs = store.clock();
    if (theirs && abs(now - *theirs) > config.lease + config.clock.max_offset &&
        !command.arguments.contains("force")) {
      throw ConfigError(
          "this machine's clock says {} and etcd's says {}. "
          "Recovery by a wrong clock cannot be undone; "
          "mend it, or add --force if this one is right",
          format_time(now), format_time(*theirs));
    }
    UnixTime floor = now + recovery_clearance(config.lease, config.clock.max_offset);
    if (command.arguments.contains("to"))
      floor = std::max(floor, parse_time(command.arguments.at("to")));
    const Nanos wait = floor - now;
    const std::uint64_t margin = margin_for(command, config, ledger);
    return {plan_recovery(ledger, floor, margin),
            fmt::format("A new generation starts, with every ceiling raised to {}.\n{}"
                        "Hosts serve again by themselves in {}.\n",
                        format_time(floor),
                        margin > 0 ? fmt::format("Every counter skips {} values.\n", margin) : "",
                        describe_duration(wait))};
  });
}

}  // namespace

std::string run_store_command(const AdminCommand& command, const Config& config, Store& store) {
  if (command.name == "advance") return advance_stream(command, config, store);
  if (command.name == "recover") return recover(command, config, store);
  if (command.name == "leases")
    return list_leases(read_ledger(store), command.arguments.contains("json"));
  throw ConfigError("this daemon has no command {}", quote(command.name));
}

void check_identities(const Config& config, Store& store) {
  StoreReply reply = store.execute({.transaction = {.reads = {Ledger::prefix}}});
  Ledger ledger;
  ledger.load(std::move(reply.records));
  for (const StreamSpec& spec : config.streams) check_identity(ledger, spec);
}

}  // namespace snowgun
