// The answer to `describe`, in both directions.
#pragma once

#include <cstdint>
#include <optional>
#include <variant>

#include "core/ids/stream.h"
#include "core/protocol/wire.h"

namespace snowgun {

struct CounterShape {
  std::uint64_t start = 0;
  std::uint32_t step = 0;
};

// All that a client learns of a stream.
using Description = std::variant<Layout, CounterShape, CodeShape>;

Grant describe(const StreamKind& kind) noexcept;

// Nothing for an answer that no stream could give.
std::optional<Description> read_description(const Grant& answer) noexcept;

// Null if the stream is of another kind, or has not been described yet.
template <class Shape>
const Shape* described_as(const std::optional<Description>& description) noexcept {
  return description ? std::get_if<Shape>(&*description) : nullptr;
}

}  // namespace snowgun
