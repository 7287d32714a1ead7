// Before any load, finds which of several servers belong together. It takes no ids.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/base/key.h"
#include "core/protocol/address.h"

namespace snowgun {

// Those that belong, in every stream, with the ones kept before them. It names each of the others
// on standard error, with the reason. Throws Error if none is left.
std::vector<Endpoint> servers_that_belong(const std::vector<Endpoint>& servers,
                                          const std::vector<std::string>& streams,
                                          const std::optional<Key>& key);

}  // namespace snowgun
