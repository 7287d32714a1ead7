// Branches on a variant's alternative. If one has no handler, the code does not compile.
#pragma once

#include <utility>
#include <variant>

namespace snowgun {

template <class... Handlers>
struct Overloaded : Handlers... {
  using Handlers::operator()...;
};
template <class... Handlers>
Overloaded(Handlers...) -> Overloaded<Handlers...>;

template <class Variant, class... Handlers>
decltype(auto) match(Variant&& variant, Handlers... handlers) {
  return std::visit(Overloaded{std::move(handlers)...}, std::forward<Variant>(variant));
}

}  // namespace snowgun
