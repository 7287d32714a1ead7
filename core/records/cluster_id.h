// How a cluster id is made and spelt.
#pragma once

#include <string>
#include <string_view>

#include "core/base/random.h"
#include "core/protocol/identify.h"

namespace snowgun {

ClusterId random_cluster_id(Random& random) noexcept;

// 16 hexadecimal digits.
std::string format_cluster_id(ClusterId id);
// Throws ConfigError.
ClusterId parse_cluster_id(std::string_view text);

}  // namespace snowgun
