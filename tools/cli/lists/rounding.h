// Notices a list whose ids have been through floating point. Each is still a valid number, so only
// the whole list shows it: all end in zeroes from the same digit on.
#pragma once

#include <algorithm>
#include <array>
#include <string>
#include <string_view>

#include <fmt/core.h>

namespace snowgun {

class RoundingWatch {
 public:
  void see(std::string_view id) noexcept {
    // Whatever keeps more digits than a culprit is beyond the ones before it too.
    if (culprits_.back().is_cleared || id.size() <= culprits_.front().digits_kept) return;
    if (id.starts_with('-')) id.remove_prefix(1);
    if (id.starts_with('0') || id.find_first_not_of("0123456789") != std::string_view::npos) return;
    for (Culprit& each : culprits_) {
      const std::string_view tail = id.substr(std::min(each.digits_kept, id.size()));
      each.zeroes += tail.size();
      each.is_cleared = each.is_cleared || tail.find_first_not_of('0') != std::string_view::npos;
    }
  }

  // Empty if the list looks whole.
  [[nodiscard]] std::string warning() const {
    for (const Culprit& each : culprits_) {
      if (each.is_cleared || each.zeroes < zeroes_beyond_chance) continue;
      return fmt::format(
          "every id ends in zeroes after its first {} digits, so {} has probably rounded them. "
          "Their duplicates, workers and sequences are then false; export the ids again, as text",
          each.digits_kept, each.name);
    }
    return "";
  }

 private:
  static constexpr std::size_t zeroes_beyond_chance = 12;

  struct Culprit {
    std::string_view name;
    std::size_t digits_kept;
    std::size_t zeroes = 0;
    bool is_cleared = false;
  };
  std::array<Culprit, 2> culprits_{
      {{"a spreadsheet", 15}, {"floating point, as in JavaScript or jq,", 17}}};
};

}  // namespace snowgun
