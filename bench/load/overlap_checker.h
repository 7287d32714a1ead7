// Finds ids that were granted twice, in bounded memory. It knows nothing of layouts or the issuer.
#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <vector>

namespace snowgun {

// The ids `first + i * step`, for `i` below `count`.
struct IdRun {
  std::uint64_t first = 0;
  std::uint64_t count = 0;
  std::uint64_t step = 1;
};

class OverlapChecker {
 public:
  // It remembers at most this many separate runs, and forgets the lowest.
  explicit OverlapChecker(std::size_t max_runs) : max_runs_(max_runs) {}

  // All the runs of a stream have one step.
  void add(const IdRun& run);

  [[nodiscard]] std::uint64_t duplicates() const noexcept { return duplicates_; }
  // Ids that lay among forgotten ones, and so could not be checked.
  [[nodiscard]] std::uint64_t unchecked() const noexcept { return unchecked_; }

 private:
  // In units of the step.
  struct Span {
    std::uint64_t first;
    std::uint64_t last;
  };
  // Ids that rise with time: they share their top four bits and their remainder by the step.
  struct Track {
    std::vector<Span> spans;         // in order, with gaps between them
    std::set<std::uint64_t> strays;  // single ids that came far out of order, as codes do
    std::uint64_t horizon = 0;
  };

  void insert(Track& track, Span span);
  void forget_oldest();

  std::size_t max_runs_;
  std::size_t runs_ = 0;
  std::map<std::pair<std::uint64_t, std::uint64_t>, Track> tracks_;
  std::uint64_t duplicates_ = 0;
  std::uint64_t unchecked_ = 0;
};

}  // namespace snowgun
