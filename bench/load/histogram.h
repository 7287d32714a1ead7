// A log-linear histogram: 128 buckets to each power of two, so within 0.8% at any size.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>

namespace snowgun {

class Histogram {
 public:
  void record(std::uint64_t value) noexcept {
    const int shift = std::max(0, static_cast<int>(std::bit_width(value)) - precision_bits - 1);
    ++counts_[(static_cast<std::size_t>(shift) << precision_bits) + (value >> shift)];
  }

  void merge(const Histogram& other) noexcept {
    for (std::size_t i = 0; i < counts_.size(); ++i) counts_[i] += other.counts_[i];
  }

  // The top of the bucket that holds this quantile, so never an understatement. 0 if empty.
  [[nodiscard]] std::uint64_t at(double quantile) const noexcept {
    std::uint64_t total = 0;
    for (const std::uint64_t count : counts_) total += count;
    const auto rank = static_cast<std::uint64_t>(std::ceil(quantile * static_cast<double>(total)));
    std::uint64_t seen = 0;
    std::size_t index = 0;
    while ((seen += counts_[index]) < rank) ++index;
    const std::size_t shift = std::max<std::size_t>(index >> precision_bits, 1) - 1;
    return ((index - (shift << precision_bits) + 1) << shift) - 1;
  }

 private:
  static constexpr int precision_bits = 7;
  std::array<std::uint64_t, (65 - precision_bits) << precision_bits> counts_{};
};

}  // namespace snowgun
