#include "core/stream.h"

#include <fmt/core.h>

#include "core/text.h"

namespace snowgun {

StreamIdentity StreamSpec::identity() const {
  return {{"kind", "snowflake"}, {"layout", layout.shape()}, {"epoch", format_time(layout.epoch)}};
}

Grant StreamSpec::description() const noexcept {
  const std::array<std::uint8_t, 4> shape{static_cast<std::uint8_t>(layout.order), layout.time_bits,
                                          layout.worker_bits, layout.sequence_bits};
  return {Status::ok, static_cast<std::uint32_t>(layout.tick.count()),
          static_cast<std::uint64_t>(unix_ms(layout.epoch)), load<std::uint32_t>(shape.data())};
}

std::string compare_identities(const StreamIdentity& stored, const StreamIdentity& configured) {
  std::vector<std::string> differences;
  for (const auto& [field, value] : configured) {
    const auto found = stored.find(field);
    // Streams of different kinds have different fields, and then the kind says it all.
    if (found != stored.end() && found->second != value) {
      differences.push_back(fmt::format("its {} is recorded as {} but configured as {}", field,
                                        quote(found->second), quote(value)));
    }
  }
  return join(differences, "; ");
}

}  // namespace snowgun
