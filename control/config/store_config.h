// Reads the [store] table.
#pragma once

#include "control/config/config.h"
#include "control/config/table.h"

namespace snowgun {

void read_store(const Table& table, Config& config);

// Each starts with http:// or https://, and has no slash at its end.
std::vector<std::string> read_urls(const Table& table, const std::string& key);

// Throws ConfigError unless it is safe in a store's key, a metric's label and a command line.
void check_name(const std::string& name);

}  // namespace snowgun
