#include "control/store/store_commands.h"

#include <algorithm>
#include <thread>

#include "control/store/file_store.h"
#include "control/store/lease_listing.h"
#include "core/lease/claims.h"
#include "core/lease/lease_keeper.h"
#include "core/lease/operations.h"
#include "core/text.h"

namespace snowgun {
namespace {

constexpr int attempts = 8;
constexpr Nanos furthest_advance = 1h;

// Runs a transaction through each endpoint in turn, if need be. It must be safe to repeat.
StoreReply insist(Store& store, const Transaction& transaction) {
  for (int attempt = 1;; ++attempt) {
    StoreReply reply = store.execute({.transaction = transaction});
    if (reply.answered()) return reply;
    if (attempt == attempts || reply.outcome == StoreReply::Outcome::no_space) {
      throw Error("{}{}", reply.error,
                  transaction.writes.empty() ? "" : "; the change may have been made");
    }
    std::this_thread::sleep_for(100ms);
  }
}

Ledger read_ledger(Store& store) {
  Ledger ledger;
  ledger.load(insist(store, {.reads = {Ledger::prefix}}).records);
  return ledger;
}

struct Change {
  Transaction transaction;
  std::string text;
};

template <class Plan>
std::string apply(Store& store, bool dry_run, Plan&& plan) {
  for (int attempt = 0; attempt < attempts; ++attempt) {
    const Change change = plan(read_ledger(store));
    if (dry_run) return change.text + "Dry run: nothing was changed.\n";
    if (insist(store, change.transaction).outcome == StoreReply::Outcome::done) return change.text;
  }
  throw Error("the records kept changing meanwhile; try again");
}

void check_identity(const Ledger& ledger, const StreamSpec& spec) {
  const StreamRecord* record = ledger.stream(spec.name);
  if (record == nullptr) return;
  if (const auto conflict = compare_identities(record->identity, spec.identity());
      !conflict.empty()) {
    throw ConfigError(
        "stream {} has been used, and {}. Changing that could repeat ids; restore the "
        "setting, or use a new stream",
        quote(spec.name), conflict);
  }
}

// An id of the stream's layout, or a date and time.
UnixTime target_time(const std::string& text, const Layout& layout) {
  const auto id = to_unsigned(trim(text));
  if (!id) return parse_time(text);
  if (!layout.holds(*id)) throw ConfigError("{} is not an id of this stream's layout", *id);
  return layout.start_of(layout.decompose(*id).tick);
}

std::string advance(const AdminCommand& command, const Config& config, Store& store) {
  const StreamSpec& spec = config.stream(command.arguments.at("stream"));
  const UnixTime time = target_time(command.arguments.at("to"), spec.layout);
  const Nanos wait = time - wall_now();
  if (wait > furthest_advance && !command.arguments.contains("force")) {
    throw ConfigError(
        "that is {}: the stream would issue nothing for {}, and that cannot be undone; "
        "add --force if you mean it",
        format_time(time), describe_duration(wait));
  }
  return apply(store, command.dry_run, [&](const Ledger& ledger) -> Change {
    check_identity(ledger, spec);
    if (const UnixTime floor = stream_floor(ledger, spec.name); floor >= time) {
      return {{}, fmt::format("Stream {} is already past {}.\n", spec.name, format_time(floor))};
    }
    return {plan_advance(ledger, spec, time),
            fmt::format("Stream {} issues only ids stamped after {}{}.\n"
                        "Running hosts follow at their next renewal, within {}.\n",
                        spec.name, format_time(time),
                        wait > 0ns ? ", which is in " + describe_duration(wait) : "",
                        describe_duration(config.lease / LeaseKeeper::renewals_per_lease))};
  });
}

std::string recover(const AdminCommand& command, const Config& config, Store& store) {
  return apply(store, command.dry_run, [&](const Ledger& ledger) -> Change {
    // A host may hold a ceiling a lease ahead of its clock, which may be ahead of this one.
    const Nanos wait = config.lease + config.clock.max_offset;
    const UnixTime floor = wall_now() + wait;
    return {plan_recovery(ledger, floor),
            fmt::format("A new generation starts, with every ceiling raised to {}.\n"
                        "Hosts serve again by themselves in {}.\n",
                        format_time(floor), describe_duration(wait))};
  });
}

}  // namespace

std::unique_ptr<Store> open_store(const Config& config, const StateDir& directory) {
  if (config.etcd) return std::make_unique<EtcdStore>(*config.etcd);
  return std::make_unique<FileStore>(directory);
}

std::string run_store_command(const AdminCommand& command, const Config& config, Store& store) {
  if (command.name == "advance") return advance(command, config, store);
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
