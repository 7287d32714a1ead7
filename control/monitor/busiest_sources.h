// Adds up the cores' samples of who is sending, in bounded memory, however many addresses there
// are.
#pragma once

#include <map>
#include <vector>

#include "control/monitor/snapshot.h"
#include "core/clients/source_sampler.h"

namespace snowgun {

class BusiestSources {
 public:
  static constexpr std::size_t most_shown = 10;
  static constexpr std::size_t most_tracked = 1024;
  static constexpr Nanos half_window = 5s;

  explicit BusiestSources(BootTime now) noexcept : newer_since_(now), older_since_(now) {}

  void add(const SourceSample& sample);
  // After each round of samples.
  void rank(BootTime now);

  // Over the last 5 to 10 s, the busiest first.
  [[nodiscard]] const std::vector<SourceSnapshot>& top() const noexcept { return top_; }

 private:
  struct Counts {
    double datagrams = 0;
    double dropped = 0;
    double without_key = 0;
  };
  using Table = std::map<decltype(IpAddress::bytes), Counts>;

  Table newer_;
  Table older_;
  BootTime newer_since_;
  BootTime older_since_;
  std::vector<SourceSnapshot> top_;
};

}  // namespace snowgun
