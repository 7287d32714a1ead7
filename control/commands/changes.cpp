#include "control/commands/changes.h"

#include <thread>

#include "control/store/open_store.h"
#include "core/admin/followers.h"
#include "core/base/errors.h"
#include "core/keeper/lease.h"

namespace snowgun {
namespace {

constexpr int store_attempts = 8;

}  // namespace

StoreReply insist(Store& store, const Transaction& transaction) {
  for (int attempt = 1;; ++attempt) {
    StoreReply reply = store.execute({.transaction = transaction});
    if (reply.answered()) return reply;
    if (attempt == store_attempts || reply.outcome == StoreReply::Outcome::no_space) {
      throw Error("{}{}", reply.error,
                  transaction.writes.empty() ? "" : "; the change may have been made");
    }
    std::this_thread::sleep_for(100ms);
  }
}

StoreEditor editor_for(Store& store) {
  return StoreEditor(
      [&store](const Transaction& transaction) { return insist(store, transaction); });
}

std::optional<Ledger> try_to_read(Store& store, const std::string& host) {
  StoreEditor::Keys keys{Ledger::prefix, Ledger::cluster_key, Ledger::changes_key};
  if (!host.empty()) keys.push_back(Ledger::retired_under(host));
  StoreReply reply = store.execute({.transaction = {.reads = keys}});
  if (!reply.answered()) return std::nullopt;
  Ledger ledger;
  ledger.load(std::move(reply.records));
  return ledger;
}

std::optional<Ledger> read_earlier_address(const Config& config, const HostState& host_state) {
  const StoreChoice store = config.store_choice();
  if (host_state.store != store.name || host_state.address.empty() ||
      store.is_at(host_state.address))
    return std::nullopt;
  try {
    const auto earlier = open_store(remembered_store(host_state), []() -> const StateDir& {
      throw Error("a file store has no address");
    });
    return try_to_read(*earlier);
  } catch (const Error&) {
    return std::nullopt;
  }
}

UnixTime latest_sound_ceiling() { return wall_now() + 2 * longest_lease; }

void sleep_for(Nanos span) { std::this_thread::sleep_for(span); }

StoreEditor StoreCommand::editor() const {
  return command.dry_run ? editor_for(store).rehearsal() : editor_for(store);
}

void StoreCommand::check_store(const Ledger& ledger) const {
  const StoreChoice choice = config.store_choice();
  require_pinned(ledger, choice);
  check_not_stranger(ledger);
  if (is_made(ledger, choice)) return;
  const Standing standing = standing_in(ledger, host_state, choice);
  throw Error("{}", explain_standing(standing, ledger, host_state, choice));
}

void StoreCommand::check_not_stranger(const Ledger& ledger) const {
  const StoreChoice choice = config.store_choice();
  if (standing_by_history(ledger, host_state, choice) != Standing::stranger) return;
  const std::string why = explain_standing(Standing::stranger, ledger, host_state, choice);
  // A file store in the default directory says little of which shared store its user means.
  if (!command.only_reads() && host_state.store != FileStoreSettings::name() && !has("force"))
    throw ConfigError("{}. To change that other store all the same, add --force", why);
  warn(why);
}

std::set<std::string> StoreCommand::wait_for_hosts(const std::string& key) const {
  // Whoever has a file store open holds its directory, so no daemon is running.
  if (command.dry_run || (!is_shared(config.store) && !in_daemon)) return {};
  return snowgun::wait_for_hosts(editor_for(store), {key},
                                 wall_now() - config.lease - config.clock.max_offset, sleep_for);
}

}  // namespace snowgun
