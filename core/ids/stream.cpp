#include "core/ids/stream.h"

#include <fmt/core.h>

#include "core/base/text.h"
#include "core/ids/permutation.h"

namespace snowgun {

StreamIdentity StreamSpec::identity() const {
  StreamIdentity fields{{"kind", std::string(stream_kind_names[static_cast<std::size_t>(kind)])}};
  if (is_snowflake()) {
    fields.insert({{"layout", layout.shape()}, {"epoch", format_time(layout.epoch)}});
  } else {
    fields.insert(
        {{"start", std::to_string(counter.start)}, {"step", std::to_string(counter.step)}});
  }
  if (kind == StreamKind::code) {
    fields.insert({{"length", std::to_string(code.length)},
                   {"alphabet", fmt::format("base{}", code.radix)},
                   {"key_fingerprint", Permutation(code_key, code.space()).fingerprint()}});
  }
  return fields;
}

Grant StreamSpec::description() const noexcept {
  if (kind == StreamKind::counter) return {Status::ok, counter.step, counter.start, counter_kind};
  if (kind == StreamKind::code) {
    return {Status::ok, 0, 0,
            code_kind | std::uint32_t{code.length} << 8 | std::uint32_t{code.radix} << 16};
  }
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
