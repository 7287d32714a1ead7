// Reads who may ask: the networks and keys in [dataplane], and the [clients.NAME] tables.
#pragma once

#include "control/config/config.h"
#include "control/config/table.h"

namespace snowgun {

// The table's key `allow`.
std::vector<Network> read_networks(const Table& table);

// The streams must have been read.
AccessSettings read_access(const Table& root, const Config& config);

}  // namespace snowgun
