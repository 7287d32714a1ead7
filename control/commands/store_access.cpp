#include "control/commands/store_access.h"

#include "control/os/ticker.h"
#include "control/services/stopping.h"
#include "control/store/open_store.h"
#include "core/base/errors.h"
#include "core/keeper/lease.h"

namespace snowgun {
namespace {

constexpr int store_attempts = 8;

}  // namespace

StoreReply insist(Store& store, const Transaction& transaction, const std::stop_token& stop) {
  throw_if_stopping(stop);
  for (int attempt = 1;; ++attempt) {
    StoreReply reply = store.execute({.transaction = transaction});
    if (reply.answered()) return reply;
    if (attempt == store_attempts || reply.outcome == StoreReply::Outcome::no_space ||
        !pause_for(100ms, stop)) {
      throw Error("{}{}", stop.stop_requested() ? cut_short_by_stop : reply.error,
                  transaction.writes.empty() ? "" : "; the change may have been made");
    }
  }
}

StoreEditor editor_for(Store& store, const std::stop_token& stop) {
  return StoreEditor(
      [&store, stop](const Transaction& transaction) { return insist(store, transaction, stop); });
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

}  // namespace snowgun
