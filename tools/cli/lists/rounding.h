// Notices a list whose ids have been through floating point. Each is still a valid number, so only
// a stretch of the list shows it: too many end in zeroes from the same digit on.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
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
      // Each zero past those digits counts for rounding, and each id without them against it.
      if (id.find_last_not_of('0') >= each.digits_kept || !to_unsigned(id)) {
        each.evidence -= each.evidence > 0 ? 1 : 0;
        continue;
      }
      ++each.round_ids;
      each.evidence += id.size() - each.digits_kept;
      // The more whole ids a list has, the more chances of a stretch that only looks rounded.
      const auto tenfolds = static_cast<std::size_t>(
          std::log10(static_cast<double>(1 + each.long_ids - each.round_ids)));
      each.is_guilty |= each.evidence >= zeroes_beyond_chance + 4 * tenfolds;
    }
  }

  // Empty if the list looks whole.
  [[nodiscard]] std::string warning() const {
    for (const Culprit& each : culprits_) {
      if (!each.is_guilty) continue;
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
    std::size_t evidence = 0;  // in the latest stretch
    bool is_guilty = false;
  };
  std::array<Culprit, 2> culprits_{
      {{"a spreadsheet", 15}, {"floating point, as in JavaScript or jq,", 17}}};
};

}  // namespace snowgun
