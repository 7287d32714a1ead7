#include "bench/load/overlap_checker.h"

#include <set>

#include "bench/load/histogram.h"
#include "core/base/random.h"
#include "tests/support/property.h"

namespace snowgun {

TEST(OverlapChecker, FindsOneSharedIdButNotANeighbour) {
  OverlapChecker checker(100);
  checker.add({100, 10, 1});
  checker.add({110, 10, 1});
  EXPECT_EQ(checker.duplicates(), 0U);
  checker.add({91, 10, 1});
  EXPECT_EQ(checker.duplicates(), 1U);
}

TEST(OverlapChecker, CountsWhatASetCounts) {
  check_property([](std::uint64_t seed) {
    Random random(seed);
    OverlapChecker checker(1000);
    std::multiset<std::uint64_t> ids;
    const std::uint64_t step = 1 + random.below(5);
    for (int i = 0; i < 40; ++i) {
      const IdRun run{(std::uint64_t{1} << 60) - 300 + random.below(600), 1 + random.below(20),
                      step};
      checker.add(run);
      for (std::uint64_t k = 0; k < run.count; ++k) ids.insert(run.first + k * step);
    }
    RC_ASSERT(checker.duplicates() == ids.size() - std::set(ids.begin(), ids.end()).size());
  });
}

TEST(OverlapChecker, FindsRepeatsAmongScatteredIds) {
  OverlapChecker checker(100'000);
  Random random(1);
  std::set<std::uint64_t> distinct;
  for (int i = 0; i < 5000; ++i) checker.add({*distinct.insert(random.below(100'000)).first, 1, 1});
  EXPECT_EQ(checker.duplicates(), 5000 - distinct.size());
  checker.add({0, 100'000, 1});
  EXPECT_EQ(checker.duplicates(), 5000U);
}

TEST(OverlapChecker, OwnsUpToIdsAmongThoseItHasForgotten) {
  OverlapChecker checker(8);
  for (std::uint64_t i = 0; i < 100; ++i) checker.add({i * 10, 5, 1});
  checker.add({0, 5, 1});
  EXPECT_EQ(checker.unchecked(), 5U);
}

TEST(Histogram, NeverUnderstatesAndIsWithinOnePercent) {
  check_property([](std::uint64_t bits) {
    const std::uint64_t value = mix64(bits) >> (1 + bits % 63);
    Histogram histogram;
    histogram.record(value);
    RC_ASSERT(histogram.at(0.5) >= value && histogram.at(0.5) <= value + value / 100);
  });
}

}  // namespace snowgun
