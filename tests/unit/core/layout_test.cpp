#include "core/ids/layout.h"

#include "core/base/random.h"
#include "tests/support/fixtures.h"
#include "tests/support/property.h"

namespace snowgun {

TEST(Layout, ComposesTheWorkedExample) {
  EXPECT_EQ(find_layout("snowflake").layout.compose({50'000'000'000, 37, 5}), 209715200000151557U);
}

TEST(Layout, FieldsSurviveARoundTripInEveryNamedLayout) {
  check_property([](std::uint64_t bits) {
    for (const auto& [name, layout, foreign] : named_layouts()) {
      const Id id = mix64(bits) >> (64 - layout.width());
      RC_ASSERT(layout.compose(layout.decompose(id)) == id);
    }
  });
}

TEST(Layout, OnlyCompactEverSetsTheSignBit) {
  for (const auto& [name, layout, foreign] : named_layouts()) {
    const Id highest = layout.compose(
        {layout.last_tick(), layout.worker_count() - 1, (1U << layout.sequence_bits) - 1});
    EXPECT_EQ(highest >> 63, name == "compact" ? 1U : 0U) << name;
  }
  EXPECT_THAT(format_time(find_layout("instagram").layout.end()), testing::StartsWith("2046-"));
}

TEST(Layout, TimesBeforeTheEpochHaveNegativeTicks) {
  const Layout layout = find_layout("Sonyflake").layout;
  EXPECT_EQ(layout.tick_at(layout.epoch), 0);
  EXPECT_EQ(layout.tick_at(layout.epoch - 1ns), -1);
  EXPECT_EQ(layout.tick_at(layout.epoch - 10ms), -1);
  EXPECT_EQ(layout.tick_at(layout.epoch - 10ms - 1ns), -2);
}

TEST(Layout, RefusesMoreThan64Bits) {
  Layout layout = find_layout("discord").layout;
  EXPECT_EQ(error_of([&] { layout.validate(); }), "");
  ++layout.sequence_bits;
  EXPECT_THAT(error_of([&] { layout.validate(); }), testing::HasSubstr("65 bits"));
}

TEST(WorkerPool, JoinsRangesAndCountsAlignedOnes) {
  const WorkerPool pool = parse_worker_pool("40-47, 3-17,18 - 33", 1024);
  EXPECT_EQ(format_worker_pool(pool), "3-33,40-47");
  EXPECT_EQ(count_ranges(pool, 8), 4U);
  EXPECT_EQ(count_ranges(pool, 32), 0U);
  EXPECT_EQ(error_of([] { parse_worker_pool("1023", 1024); }), "");
  EXPECT_THAT(error_of([] { parse_worker_pool("1024", 1024); }), testing::HasSubstr("0 to 1023"));
}

}  // namespace snowgun
