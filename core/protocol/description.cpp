#include "core/protocol/description.h"

#include <array>
#include <bit>
#include <exception>

namespace snowgun {
namespace {

// What the reply's step field holds: the kind's number, then three bytes that depend on it.
using KindBytes = std::array<std::uint8_t, 4>;

// Kinds 1 to 3 are the orders of a layout's fields.
constexpr std::uint8_t counter_kind = 4;
constexpr std::uint8_t code_kind = 5;

Grant description_from(KindBytes bytes, std::uint64_t value, std::uint32_t count) noexcept {
  return {Status::ok, count, value, std::bit_cast<std::uint32_t>(bytes)};
}

std::optional<Description> read_layout(const Grant& answer) noexcept {
  if (answer.value > static_cast<std::uint64_t>(unix_ms(end_of_time))) return std::nullopt;
  const auto [order, time_bits, worker_bits, sequence_bits] = std::bit_cast<KindBytes>(answer.step);
  const Layout layout{.order = static_cast<FieldOrder>(order),
                      .time_bits = time_bits,
                      .worker_bits = worker_bits,
                      .sequence_bits = sequence_bits,
                      .tick = Nanos(answer.count),
                      .epoch = UnixTime(std::chrono::milliseconds(answer.value))};
  try {
    layout.validate();
  } catch (const std::exception&) {
    return std::nullopt;
  }
  return layout;
}

}  // namespace

Grant describe(const StreamKind& kind) noexcept {
  return match(
      kind,
      [](const SnowflakeSpec& snowflake) {
        const Layout& layout = snowflake.layout;
        return description_from({static_cast<std::uint8_t>(layout.order), layout.time_bits,
                                 layout.worker_bits, layout.sequence_bits},
                                unix_ms(layout.epoch),
                                static_cast<std::uint32_t>(layout.tick.count()));
      },
      [](const CounterSpec& counter) {
        return description_from({counter_kind}, counter.start, counter.step);
      },
      [](const CodeSpec& code) {
        return description_from({code_kind, code.shape.length, code.shape.radix}, 0, 0);
      });
}

std::optional<Description> read_description(const Grant& answer) noexcept {
  const auto bytes = std::bit_cast<KindBytes>(answer.step);
  const std::uint8_t kind = bytes[0];
  if (kind >= 1 && kind < counter_kind) return read_layout(answer);
  if (kind == counter_kind) return CounterShape{answer.value, answer.count};
  const CodeShape code{.length = bytes[1], .radix = bytes[2]};
  if (kind == code_kind && (code.radix == 62 || code.radix == 32) && code.length <= code.longest())
    return code;
  return std::nullopt;
}

}  // namespace snowgun
