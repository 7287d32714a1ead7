// Notices a list whose ids have been through floating point. Each is still a valid number, so only
// the whole list shows it: too many end in zeroes from the same digit on.
#pragma once

#include <algorithm>
#include <array>
#include <string>
#include <string_view>

#include <fmt/core.h>

#include "core/base/text.h"

namespace snowgun {

class RoundingWatch {
 public:
  void see(std::string_view id) noexcept {
    if (id.starts_with('-')) id.remove_prefix(1);
    if (id.size() > 20 || id.starts_with('0')) return;
    for (Culprit& each : culprits_) {
      if (id.size() <= each.digits_kept) continue;
      ++each.long_ids;
      if (id.find_last_not_of('0') >= each.digits_kept || !to_unsigned(id)) continue;
      ++each.round_ids;
      each.zeroes += id.size() - each.digits_kept;
    }
  }

  // Empty if the list looks whole.
  [[nodiscard]] std::string warning() const {
    for (const Culprit& each : culprits_) {
      // Each such zero counts for rounding, and each id without them against it.
      if (each.zeroes < zeroes_beyond_chance + each.long_ids - each.round_ids) continue;
      return fmt::format(
          "{} of {} long ids have only zeroes after their first {} digits, so {} has probably "
          "rounded them. "
          "Their duplicates, workers and sequences are then false; export the ids again, as text",
          each.round_ids, each.long_ids, each.digits_kept, each.name);
    }
    return "";
  }

 private:
  static constexpr std::size_t zeroes_beyond_chance = 12;

  struct Culprit {
    std::string_view name;
    std::size_t digits_kept;
    std::size_t long_ids = 0;
    std::size_t round_ids = 0;
    std::size_t zeroes = 0;
  };
  std::array<Culprit, 2> culprits_{
      {{"a spreadsheet", 15}, {"floating point, as in JavaScript or jq,", 17}}};
};

}  // namespace snowgun
