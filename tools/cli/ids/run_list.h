// The lines FIRST+COUNT*STEP that `snowgun-bench --dump` writes, checked without unrolling them.
#pragma once

#include <snowgun/id.h>

#include <tuple>
#include <vector>

#include "core/base/bytes.h"
#include "core/base/text.h"

namespace snowgun {

class RunList {
 public:
  // False if the line is not a run.
  bool read(std::string_view line) {
    if (line.find('*') == std::string_view::npos) return false;
    const auto parts = split(line, "+*");
    const auto part = [&](std::size_t i) {
      return parts.size() == 3 ? to_unsigned(parts[i]) : std::nullopt;
    };
    const std::uint64_t count = part(1).value_or(0);
    const std::uint64_t step = part(2).value_or(0);
    if (!part(0) || count == 0 || step == 0 || *part(0) + Uint128{count - 1} * step > UINT64_MAX) {
      throw InvalidId(quote(line) + " is not a run; write FIRST+COUNT*STEP");
    }
    if (step_ != 0 && step != step_)
      throw InvalidId(quote(line) +
                      " has another step than the runs before it; verify one stream at a time");
    step_ = step;
    add(*part(0), count);
    ids_ += count;
    return true;
  }

  [[nodiscard]] std::uint64_t ids() const noexcept { return ids_; }

  // Ids that two runs share, or a run and one of `singles`, which must be sorted.
  std::uint64_t duplicates(const std::vector<std::uint64_t>& singles) {
    if (runs_.empty()) return 0;
    for (std::size_t i = 0; i < singles.size(); ++i) {
      if (i == 0 || singles[i] != singles[i - 1]) add(singles[i], 1);
    }
    std::ranges::sort(runs_);
    std::uint64_t shared = 0;
    std::uint64_t reach = 0;  // of the earlier runs with this remainder
    for (std::size_t i = 0; i < runs_.size(); ++i) {
      const auto [remainder, first, last] = runs_[i];
      const bool follows = i > 0 && std::get<0>(runs_[i - 1]) == remainder;
      if (follows && first <= reach) shared += std::min(last, reach) - first + 1;
      reach = follows ? std::max(reach, last) : last;
    }
    return shared;
  }

 private:
  void add(std::uint64_t first, std::uint64_t count) {
    runs_.emplace_back(first % step_, first / step_, first / step_ + count - 1);
  }

  std::uint64_t step_ = 0;
  std::uint64_t ids_ = 0;
  std::vector<std::tuple<std::uint64_t, std::uint64_t, std::uint64_t>> runs_;
};

}  // namespace snowgun
