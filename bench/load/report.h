// One run's result, as a line of JSON or as text.
#pragma once

#include <string>
#include <vector>

#include "bench/load/generator.h"

namespace snowgun {

struct Outcome {
  Load load;
  std::size_t threads = 1;
  bool gso = false;
  Totals totals;
  std::uint64_t duplicates = 0;
  std::uint64_t unchecked = 0;

  void add(const Totals& thread);

  // Why the run must count as failed; empty if it need not.
  [[nodiscard]] std::string failure() const;
  [[nodiscard]] std::string json() const;
  [[nodiscard]] std::string text() const;

 private:
  [[nodiscard]] double per_second(std::uint64_t count) const;
  [[nodiscard]] double latency_us(double quantile) const;
  [[nodiscard]] double generator_busy() const;
  [[nodiscard]] std::uint64_t refused() const;
  [[nodiscard]] const char* limit() const;
};

}  // namespace snowgun
