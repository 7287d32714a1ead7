// How commands, and a daemon that is starting or reloading, reach a store.
#pragma once

#include <optional>
#include <stop_token>

#include "control/config/config.h"
#include "control/store/state_dir.h"
#include "control/store/store.h"
#include "core/admin/store_life.h"

namespace snowgun {

// Tries every endpoint in turn if need be, and throws Error. The transaction must be safe to
// repeat.
StoreReply insist(Store& store, const Transaction& transaction, const std::stop_token& stop);

// The store must outlive it.
StoreEditor editor_for(Store& store, const std::stop_token& stop = {});

// One try at all but the counters. Nothing if the store does not answer.
std::optional<Ledger> try_to_read(Store& store, const std::string& host = "");

// A reading of the store that the host remembers, if that has the same name as the configured one
// but another address, and still answers.
std::optional<Ledger> read_earlier_address(const Config& config, const HostState& host_state);

// No sound clock sets a ceiling later than this, but for its cover.
UnixTime latest_sound_ceiling();

}  // namespace snowgun
