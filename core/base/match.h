// Branches on a variant's alternative. If one has no handler, the code does not compile.
#pragma once

#include <cstddef>
#include <utility>
#include <variant>

#include "core/base/check.h"

namespace snowgun {

template <class... Handlers>
struct Overloaded : Handlers... {
  using Handlers::operator()...;
};
template <class... Handlers>
Overloaded(Handlers...) -> Overloaded<Handlers...>;

// Not std::visit, which has a path that throws, and so does not suit a poll core.
template <std::size_t Index, class Variant, class Handler>
decltype(auto) match_from(Variant& variant, const Handler& handle) {
  auto* held = std::get_if<Index>(&variant);
  if constexpr (Index + 1 < std::variant_size_v<Variant>) {
    if (held == nullptr) return match_from<Index + 1>(variant, handle);
  }
  SNOWGUN_CHECK(held != nullptr);
  return handle(*held);
}

template <class Variant, class... Handlers>
decltype(auto) match(Variant&& variant, Handlers... handlers) {
  return match_from<0>(variant, Overloaded{std::move(handlers)...});
}

}  // namespace snowgun
