// Reading the store and changing it, for operators' commands.
#pragma once

#include <functional>

#include "control/store/store.h"
#include "core/ledger/ledger.h"

namespace snowgun {

// Each tries every endpoint in turn if need be, and throws Error.
Records read_records(Store& store, const std::vector<std::string>& keys);
Ledger read_ledger(Store& store);

struct Change {
  Transaction transaction;
  std::string text;
};

// Plans from a new reading until the transaction's conditions hold. Returns the text to show.
std::string make_change(Store& store, bool dry_run,
                        const std::function<Change(const Ledger&)>& plan);

// Throws ConfigError if the stream is recorded otherwise.
void check_identity(const Ledger& ledger, const StreamSpec& spec);

}  // namespace snowgun
