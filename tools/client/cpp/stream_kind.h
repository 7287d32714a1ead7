// What `describe` has said of a stream.
#pragma once

#include <optional>

#include "core/ids/code.h"
#include "core/ids/layout.h"
#include "core/protocol/wire.h"

namespace snowgun {

struct Description {
  std::optional<Layout> layout;
  std::optional<CodeShape> code;  // with neither, a counter

  // Nothing for an answer that no stream could give.
  static std::optional<Description> from(const Grant& answer) noexcept {
    const auto [kind, a, b, c] = std::bit_cast<std::array<std::uint8_t, 4>>(answer.step);
    if (kind == counter_kind) return Description{};
    if (const CodeShape code{a, b};
        kind == code_kind && (b == 62 || b == 32) && a <= code.longest())
      return Description{{}, code};
    if (kind < 1 || kind > 3 || answer.value > static_cast<std::uint64_t>(unix_ms(end_of_time)))
      return std::nullopt;
    const Layout layout{static_cast<FieldOrder>(kind),
                        a,
                        b,
                        c,
                        Nanos(answer.count),
                        UnixTime(std::chrono::milliseconds(answer.value))};
    try {
      layout.validate();
    } catch (const std::exception&) {
      return std::nullopt;
    }
    return Description{layout};
  }
};

}  // namespace snowgun
