#include "core/records/cluster_id.h"

#include "core/base/errors.h"
#include "core/base/text.h"

namespace snowgun {

ClusterId random_cluster_id(Random& random) noexcept {
  return ClusterId{least_cluster_id + random.below(UINT64_MAX - least_cluster_id)};
}

std::string format_cluster_id(ClusterId id) {
  return fmt::format("{:016x}", static_cast<std::uint64_t>(id));
}

ClusterId parse_cluster_id(std::string_view text) {
  const std::string_view digits = trim(text);
  const auto number = to_unsigned(digits, 16);
  if (digits.size() != 16 || !number || *number == 0) {
    throw ConfigError(
        "{} is not a cluster id; write the 16 hexadecimal digits that `snowgun store init` "
        "prints, in quotes",
        quote(text));
  }
  return ClusterId{*number};
}

}  // namespace snowgun
