// The arithmetic of pools, against a search by brute force.
#include "tools/client/cpp/checks/belonging.h"

#include <gtest/gtest.h>

#include <bitset>

#include "core/base/random.h"

namespace snowgun {

TEST(Progressions, MeetWhereASearchFindsThatTheyDo) {
  Random random(36);
  const auto any = [&] {
    return Progression{random.below(40), 1 + static_cast<std::uint32_t>(random.below(12)),
                       random.below(150)};
  };
  const auto holds = [](const Progression& values, std::uint64_t value) {
    return value >= values.start && value <= values.max &&
           (value - values.start) % values.step == 0;
  };
  for (int i = 0; i < 20'000; ++i) {
    const Progression one = any();
    const Progression other = any();
    std::optional<std::uint64_t> lowest;
    for (std::uint64_t value = 150; value-- > 0;) {
      if (holds(one, value) && holds(other, value)) lowest = value;
    }
    ASSERT_EQ(lowest_shared(one, other), lowest) << i;
  }
}

TEST(Progressions, MeetAtTheTopOfTheirRangeWithoutWrapping) {
  constexpr std::uint32_t step = UINT32_MAX;
  constexpr std::uint64_t both = std::uint64_t{step} * (step - 1);
  EXPECT_EQ(lowest_shared({step, step}, {step - 1, step - 1}), both);
  EXPECT_EQ(lowest_shared({step, step, both - 1}, {step - 1, step - 1}), std::nullopt);
  EXPECT_EQ(lowest_shared({UINT64_MAX - 1, 3}, {0, 5}), std::nullopt);
  EXPECT_EQ(lowest_shared({UINT64_MAX, 3}, {0, 5}), UINT64_MAX);
}

TEST(WorkerSets, HoldExactlyWhatWasAdded) {
  Random random(37);
  for (int i = 0; i < 300; ++i) {
    WorkerSet set;
    std::bitset<128> added;
    for (int ranges = 0; ranges < 15; ++ranges) {
      const WorkerRange range{static_cast<std::uint32_t>(random.below(110)),
                              static_cast<std::uint32_t>(random.below(12))};
      set.add(range);
      for (std::uint32_t worker = range.first; worker < range.end(); ++worker) added.set(worker);
    }
    WorkerSet one;
    for (std::uint32_t worker = 0; worker < added.size(); ++worker) {
      one = {};
      one.add({worker, 1});
      ASSERT_EQ(set.shared_with(one).has_value(), added[worker]) << i;
    }
    EXPECT_EQ(set.intervals().size(), (added & ~(added << 1)).count());
  }
}

TEST(WorkerSets, LeaveNoWorkerOutPastTheirBound) {
  WorkerSet set;
  for (std::uint32_t worker = 0; worker < 4000; worker += 2) set.add({worker, 1});
  EXPECT_EQ(set.intervals().size(), WorkerSet::max_intervals);
  for (std::uint32_t worker = 0; worker < 4000; worker += 2) {
    WorkerSet one;
    one.add({worker, 1});
    ASSERT_TRUE(set.shared_with(one)) << worker;
  }
}

}  // namespace snowgun
