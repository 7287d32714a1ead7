#include "core/serve/lane.h"

#include "core/protocol/description.h"

namespace snowgun {
namespace {

Lane::Source make_source(const StreamKind& kind, TickGate& gate, RefillLine line, Nanos max_offset,
                         std::uint64_t seed, Vectors vectors) {
  return match(
      kind,
      [&](const SnowflakeSpec& snowflake) -> Lane::Source {
        return Issuer(snowflake.layout, gate, max_offset, seed);
      },
      [&](const CounterSpec& counter) -> Lane::Source {
        return std::make_unique<CounterLane>(counter, line, seed);
      },
      [&](const CodeSpec& code) -> Lane::Source {
        return std::make_unique<CounterLane>(code.counter, line, seed,
                                             Permutation(code.key, code.shape.space(), vectors));
      });
}

}  // namespace

Lane::Lane(const StreamSpec& spec, TickGate& gate, RefillLine line, Nanos max_offset,
           std::uint64_t seed, Vectors vectors)
    : max_batch(spec.max_batch),
      number(line.lane),
      source(make_source(spec.kind, gate, line, max_offset, seed, vectors)),
      description(describe(spec.kind)) {}

void Lane::set_permit(const Permit& latest) noexcept {
  identification = latest.identification;
  if (latest.limits.max_batch > 0) max_batch = latest.limits.max_batch;
  match(
      source, [&](Issuer& issuer) { issuer.set_permit(latest); },
      [&](const std::unique_ptr<CounterLane>& lane) { lane->set_permit(latest); });
}

}  // namespace snowgun
