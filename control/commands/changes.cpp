#include "control/commands/changes.h"

#include <thread>

#include "core/base/errors.h"
#include "core/base/text.h"

namespace snowgun {
namespace {

constexpr int store_attempts = 8;
constexpr int most_conflicts = 50;

// The transaction must be safe to repeat.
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

}  // namespace

Records read_records(Store& store, const std::vector<std::string>& keys) {
  return insist(store, {.reads = keys}).records;
}

Ledger read_ledger(Store& store) {
  Ledger ledger;
  ledger.load(read_records(store, {Ledger::prefix}));
  return ledger;
}

std::string make_change(Store& store, bool dry_run,
                        const std::function<Change(const Ledger&)>& plan) {
  for (int attempt = 0; attempt < most_conflicts; ++attempt) {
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

}  // namespace snowgun
