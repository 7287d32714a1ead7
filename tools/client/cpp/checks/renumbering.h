// Servers are known by their places in a list. This says where each goes when the list changes.
#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

namespace snowgun {

class Renumbering {
 public:
  Renumbering(const std::vector<std::string>& before, const std::vector<std::string>& after)
      : places_(before.size()), size_(after.size()) {
    for (std::size_t to = 0; to < after.size(); ++to) {
      std::size_t from = 0;
      while (from < before.size() && (places_[from] || before[from] != after[to])) ++from;
      if (from < before.size()) places_[from] = to;
    }
  }

  // Nothing for a server that has left.
  [[nodiscard]] std::optional<std::size_t> place_of(std::size_t server) const noexcept {
    return server < places_.size() ? places_[server] : std::nullopt;
  }
  [[nodiscard]] std::size_t size() const noexcept { return size_; }

  // `each` has an element for every server. A new server's is made by default.
  template <class T>
  void apply(std::vector<T>& each) const {
    std::vector<T> moved(size_);
    for (std::size_t from = 0; from < each.size(); ++from) {
      if (const auto to = place_of(from)) moved[*to] = std::move(each[from]);
    }
    each = std::move(moved);
  }

 private:
  std::vector<std::optional<std::size_t>> places_;
  std::size_t size_;
};

}  // namespace snowgun
